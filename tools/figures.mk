# The benchmarks behind docs/figures.md. Each prints into a file of its name, and is run again only
# if that file is missing.
FIGURES_OUT ?= out/figures
# Outside data, in the folders handeye, motion, commands and scans. A missing one is left out.
FIGURES_DATA ?= data/figures

figures_given = $(if $(wildcard $(FIGURES_DATA)/$1),$2)
figures_files = $(patsubst %,$(FIGURES_OUT)/%.txt,$1)
FIGURES_LEARNED := --task open_drawer close_drawer pull push pick_place --first-seed 20000
FIGURES_REPLAYS := replay_success.py --first-seed 10000

# What these count does not depend on the computer's load.
FIGURES_COUNTED := $(call figures_given,handeye,calibration_real) \
	$(call figures_given,commands,droid_velocities) video_error random_splices overshoot \
	legible_pictures calibration_rendered experts replays learned_experts hints learned_replays \
	experts_droid experts_ur5e experts_xarm7 $(call figures_given,scans,real_objects) \
	experts_mobile_gripper experts_mobile_hand replays_mobile_gripper replays_mobile_hand
FIGURES_TIMED := $(call figures_given,motion,motion) obstacles run_memory run_log streaming \
	world_speed picture_speed vector_env vector_env_light generation_scaling generation_speed \
	warp_speed dataset_scale

figure_calibration_real := calibration_real.py --data "$(FIGURES_DATA)/handeye"
figure_droid_velocities := droid_velocities.py --data "$(FIGURES_DATA)/commands"
figure_motion := motion.py --data "$(FIGURES_DATA)/motion"
figure_real_objects := real_objects.py --data "$(FIGURES_DATA)/scans"
figure_legible_pictures := legible_pictures.py --seeds 300 --first-seed 20000
figure_experts := expert_success.py --seeds 100
figure_replays := $(FIGURES_REPLAYS) --seeds 5 --latency 0.45
figure_learned_experts := expert_success.py $(FIGURES_LEARNED) --expert learned
figure_hints := expert_success.py $(FIGURES_LEARNED) --expert hint --objects seen
figure_learned_replays := replay_success.py $(FIGURES_LEARNED) --expert learned --seeds 20 \
	--latency 0.15
figure_vector_env := vector_env.py --threads 1 --worlds 128
figure_vector_env_light := $(figure_vector_env) --substeps 2 --no-distractors
figure_generation_speed := generation_speed.py --picture "$(FIGURES_OUT)/generation_speed.png"
figure_warp_speed := warp_speed.py --actions 10
$(foreach rig,droid ur5e xarm7, \
	$(eval figure_experts_$(rig) := expert_success.py --rig $(rig) --seeds 50 --objects seen))
$(foreach rig,mobile_gripper mobile_hand, \
	$(eval figure_experts_$(rig) := expert_success.py --rig $(rig) --seeds 100) \
	$(eval figure_replays_$(rig) := $(FIGURES_REPLAYS) --rig $(rig) --seeds 20 --latency 0.15))

.PHONY: figures figures-counted figures-timed

figures: setup-train setup-warp ## Run the benchmarks, which takes hours. It goes on where it stopped.
	@$(MAKE) --no-print-directory --keep-going --jobs=1 figures-timed; timed=$$?; \
		$(MAKE) --no-print-directory --keep-going --jobs=$$(nproc) figures-counted && exit $$timed

figures-counted: $(call figures_files,$(FIGURES_COUNTED))
figures-timed: $(call figures_files,$(FIGURES_TIMED))

# One that misses its target fails, and what it printed stays in its .partial file.
$(FIGURES_OUT)/%.txt:
	@mkdir -p "$(@D)"
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/$(or $(figure_$*),$*.py) >"$@.partial"
	@mv "$@.partial" "$@"
