# `make learn`: two policies on equal budgets, one trained with randomization and one without.
# Every command here continues where it stopped, so no target keeps a stamp.
LEARN_OUT ?= out/learn
LEARN_EPISODES ?= 550
LEARN_STEPS ?= 5000
LEARN_TRIALS ?= 50

LEARN_RIG := --rig tools/learn_rig.yaml
LEARN_SCENES := --objects blocks --start home
LEARN_ONE_CORE := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
LEARN_plain := --no-lights --no-cameras --no-textures --no-noise --no-physics
learn_score = $(LEARN_ONE_CORE) tools/with_servers.sh $(BIN)/franka-vla \
	$(foreach name,$1,"$(name)=$(LEARN_OUT)/$(name)/policy") -- eval $(LEARN_RIG) $(LEARN_SCENES) \
	--trials $(LEARN_TRIALS) --out "$(LEARN_OUT)/evaluation"

.PHONY: learn learn-randomized learn-plain

learn: setup-train ## Generate, train, evaluate and report, on two cores
	$(MAKE) --jobs 2 learn-randomized learn-plain
	$(call learn_score,randomized) --blank-images
	$(call learn_score,randomized plain) --looks shifted
	$(call learn_score,plain) --looks plain

learn-randomized learn-plain: learn-%:
	$(LEARN_ONE_CORE) $(BIN)/franka-vla generate $(LEARN_RIG) --task pick_place --perturb \
		$(LEARN_SCENES) \
		--image-size 64x48 --workers 1 --episodes $(LEARN_EPISODES) $(LEARN_$*) \
		--out "$(LEARN_OUT)/$*/data"
	$(LEARN_ONE_CORE) $(BIN)/franka-vla train "$(LEARN_OUT)/$*/data" $(LEARN_RIG) --policy act \
		--preset cpu --steps $(LEARN_STEPS) --out "$(LEARN_OUT)/$*/policy"
