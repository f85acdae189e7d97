# `make mobile`: a small policy for one mobile skill, scored by the benchmark.
# Every command here continues where it stopped, so no target keeps a stamp.
MOBILE_OUT ?= out/mobile
MOBILE_RIG ?= mobile_gripper
MOBILE_TASK ?= mobile_open
MOBILE_EPISODES ?= 900
MOBILE_STEPS ?= 10000

.PHONY: mobile

mobile: setup-train ## Generate, train and benchmark a policy for a mobile base
	$(BIN)/franka-vla generate --rig $(MOBILE_RIG) --task $(MOBILE_TASK) --perturb \
		--image-size 128x96 --episodes $(MOBILE_EPISODES) --out "$(MOBILE_OUT)/data"
	$(BIN)/franka-vla train "$(MOBILE_OUT)/data" --preset cpu --steps $(MOBILE_STEPS) \
		--out "$(MOBILE_OUT)/policy"
	OMP_NUM_THREADS=1 tools/with_servers.sh $(BIN)/franka-vla "small=$(MOBILE_OUT)/policy" -- \
		benchmark --task $(MOBILE_TASK) --blank-images --out "$(MOBILE_OUT)/benchmark"
