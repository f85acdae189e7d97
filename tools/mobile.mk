# `make mobile`: a small policy for one mobile skill, scored by the benchmark.
# Every command here continues where it stopped, so no target keeps a stamp.
MOBILE_OUT ?= out/mobile
MOBILE_TASK ?= mobile_open
MOBILE_EPISODES ?= 1620
MOBILE_STEPS ?= 10000
MOBILE_CORRECTIONS ?= 300
MOBILE_MORE_STEPS ?= 6000

MOBILE_SCENES := --rig mobile_gripper --task $(MOBILE_TASK)
MOBILE_TRAIN := $(BIN)/franka-vla train --preset cpu "$(MOBILE_OUT)/data"
MOBILE_SERVING := OMP_NUM_THREADS=1 tools/with_servers.sh $(BIN)/franka-vla

.PHONY: mobile

mobile: setup-train ## Generate, train, correct, train on and benchmark a policy for a mobile base
	$(BIN)/franka-vla generate $(MOBILE_SCENES) --perturb --image-size 128x96 \
		--episodes $(MOBILE_EPISODES) --out "$(MOBILE_OUT)/data"
	$(MOBILE_TRAIN) --steps $(MOBILE_STEPS) --out "$(MOBILE_OUT)/first"
	$(MOBILE_SERVING) "$(MOBILE_OUT)/first" -- correct $(MOBILE_SCENES) \
		--trials $(MOBILE_CORRECTIONS) --out "$(MOBILE_OUT)/corrections"
	$(MOBILE_TRAIN) "$(MOBILE_OUT)/corrections" --pretrained "$(MOBILE_OUT)/first" \
		--steps $(MOBILE_MORE_STEPS) --learning-rate 0.002 --out "$(MOBILE_OUT)/policy"
	$(MOBILE_SERVING) "small=$(MOBILE_OUT)/policy" -- benchmark --task $(MOBILE_TASK) \
		--blank-images --out "$(MOBILE_OUT)/benchmark"
