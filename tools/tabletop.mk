# `make tabletop`: one policy for four tasks, which reads its prompt and learns from its failures.
# Every command here continues where it stopped, so no target keeps a stamp.
TABLETOP_OUT ?= out/tabletop
TABLETOP_EPISODES ?= 2400
TABLETOP_STEPS ?= 10000
TABLETOP_CORRECTIONS ?= 600
TABLETOP_MORE_STEPS ?= 3000
TABLETOP_TRIALS ?= 100
# The card's first scene. Those from 2^48 on served to find out why an earlier policy failed.
TABLETOP_SEED ?= 281474976720000
TABLETOP_POLICY ?= policies/tabletop

TABLETOP_TASKS := --task pick_place --task open_drawer --task close_drawer
TABLETOP_MIX := --rig tabletop --objects blocks $(TABLETOP_TASKS) --task pick_by_name:2
TABLETOP_TRAIN := $(BIN)/franka-vla train --rig tabletop --preset cpu "$(TABLETOP_OUT)/data"
TABLETOP_TRAIN_ON := $(TABLETOP_TRAIN) --pretrained "$(TABLETOP_OUT)/first" \
	--steps $(TABLETOP_MORE_STEPS) --learning-rate 0.002
TABLETOP_SERVING := OMP_NUM_THREADS=1 tools/with_servers.sh $(BIN)/franka-vla
TABLETOP_EVAL := eval --rig tabletop --seed $(TABLETOP_SEED)
TABLETOP_ALL := $(TABLETOP_TASKS) --task pick_by_name
TABLETOP_SCORE := $(TABLETOP_SERVING) "$(TABLETOP_POLICY)" -- $(TABLETOP_EVAL)
tabletop_trials = --trials $$(( ($(TABLETOP_TRIALS) + $1 - 1) / $1 ))

.PHONY: tabletop tabletop-uncorrected tabletop-table

tabletop: setup-train ## Generate, train, correct, train on and evaluate a policy that reads prompts
	$(BIN)/franka-vla generate $(TABLETOP_MIX) --perturb --image-size 128x96 \
		--episodes $(TABLETOP_EPISODES) --out "$(TABLETOP_OUT)/data"
	$(TABLETOP_TRAIN) --steps $(TABLETOP_STEPS) --out "$(TABLETOP_OUT)/first"
	$(TABLETOP_SERVING) "$(TABLETOP_OUT)/first" -- correct $(TABLETOP_MIX) \
		--trials $(TABLETOP_CORRECTIONS) --out "$(TABLETOP_OUT)/corrections"
	$(TABLETOP_TRAIN_ON) "$(TABLETOP_OUT)/corrections" --out "$(TABLETOP_OUT)/policy"
	$(TABLETOP_SERVING) "corrected=$(TABLETOP_OUT)/policy" -- $(TABLETOP_EVAL) $(TABLETOP_ALL) \
		--objects blocks $(call tabletop_trials,1) --out "$(TABLETOP_OUT)/evaluation"

tabletop-uncorrected: tabletop ## Train on for as long without the corrections, and compare
	$(TABLETOP_TRAIN_ON) --out "$(TABLETOP_OUT)/uncorrected"
	$(TABLETOP_SERVING) "uncorrected=$(TABLETOP_OUT)/uncorrected" -- $(TABLETOP_EVAL) \
		$(TABLETOP_ALL) --objects blocks $(call tabletop_trials,1) --out "$(TABLETOP_OUT)/evaluation"

# A row that pools tasks takes fewer scenes of each.
tabletop-table: setup-train setup-warp ## Measure the table on the shipped policy's card
	$(TABLETOP_SCORE) $(TABLETOP_ALL) --objects blocks \
		$(call tabletop_trials,1) --out "$(TABLETOP_OUT)/table"
	$(TABLETOP_SCORE) --task pick_by_name --objects blocks --blank-images --blank-prompts \
		$(call tabletop_trials,1) --out "$(TABLETOP_OUT)/table"
	$(TABLETOP_SCORE) $(patsubst %,--task %,$(wildcard benchmarks/prompts/*.py)) --objects blocks \
		$(call tabletop_trials,1) --out "$(TABLETOP_OUT)/prompts"
	$(TABLETOP_SCORE) $(TABLETOP_ALL) --objects blocks --looks shifted \
		$(call tabletop_trials,2) --out "$(TABLETOP_OUT)/table"
	$(TABLETOP_SCORE) --task pick_place --task pick_by_name --objects seen \
		$(call tabletop_trials,2) --out "$(TABLETOP_OUT)/table"
	$(TABLETOP_SCORE) $(TABLETOP_ALL) --objects blocks --world warp \
		$(call tabletop_trials,4) --out "$(TABLETOP_OUT)/warp"
