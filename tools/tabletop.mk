# `make tabletop`: one policy for four tasks, which reads its prompt and learns from its failures.
# Every command here continues where it stopped, so no target keeps a stamp.
TABLETOP_OUT ?= out/tabletop
TABLETOP_EPISODES ?= 2400
TABLETOP_STEPS ?= 9000
TABLETOP_CORRECTIONS ?= 500
TABLETOP_TRIALS ?= 25

TABLETOP_RIG := --rig config/rigs/tabletop.yaml
TABLETOP_SCENES := $(TABLETOP_RIG) --objects blocks \
	--task pick_place --task open_drawer --task close_drawer
TABLETOP_TRAIN := $(BIN)/franka-vla train $(TABLETOP_RIG) --steps $(TABLETOP_STEPS)
TABLETOP_SERVING := OMP_NUM_THREADS=1 tools/with_server.sh $(BIN)/franka-vla

.PHONY: tabletop

tabletop: setup-train ## Generate, train, correct, train on and evaluate a policy that reads prompts
	$(BIN)/franka-vla generate $(TABLETOP_SCENES) --task pick_by_name:3 --perturb \
		--image-size 128x96 --episodes $(TABLETOP_EPISODES) --out "$(TABLETOP_OUT)/data"
	$(TABLETOP_TRAIN) "$(TABLETOP_OUT)/data" --preset cpu --out "$(TABLETOP_OUT)/first"
	$(TABLETOP_SERVING) "$(TABLETOP_OUT)/first" correct $(TABLETOP_SCENES) --task pick_by_name:3 \
		--trials $(TABLETOP_CORRECTIONS) --out "$(TABLETOP_OUT)/corrections"
	$(TABLETOP_TRAIN) "$(TABLETOP_OUT)/data" "$(TABLETOP_OUT)/corrections" \
		--pretrained "$(TABLETOP_OUT)/first" --out "$(TABLETOP_OUT)/policy"
	$(TABLETOP_SERVING) "$(TABLETOP_OUT)/policy" eval $(TABLETOP_SCENES) --task pick_by_name \
		--trials $(TABLETOP_TRIALS) --out "$(TABLETOP_OUT)/evaluation"
