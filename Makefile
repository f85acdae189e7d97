UV := .tools/bin/uv
BIN := .venv/bin
PINNED := -c constraints.txt
SOURCES := pyproject.toml constraints.txt

# Without cached bytecode, every process that a test starts takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help demo try setup setup-train setup-teleop setup-warp setup-ray setup-dev test lint test-python test-install format models experts pins

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{printf "%-14s %s\n", $$1, $$2}'

demo: setup ## Calibrate, generate, serve, run and report, all in simulation
	$(BIN)/franka-vla demo

try: setup-train setup-teleop ## Type instructions, and watch the shipped policy carry them out
	$(BIN)/franka-vla try

setup: .venv/.installed ## Install, leaving .venv/bin/franka-vla
	@scripts/apt_install.sh libegl1 libgl1 libgl1-mesa-dri

setup-train: setup ## Add lerobot and PyTorch
	$(UV) pip install --quiet --python $(BIN)/python $(PINNED) --editable '.[train]'

setup-teleop: setup ## Add pygame-ce, for the gamepad and the windows of teleop and try
	$(UV) pip install --quiet --python $(BIN)/python $(PINNED) --editable '.[teleop]'

setup-warp: setup ## Add MuJoCo Warp, for physics and pictures on a GPU
	$(UV) pip install --quiet --python $(BIN)/python $(PINNED) --editable '.[warp]'

setup-ray: setup ## Add Ray, to work on a cluster
	$(UV) pip install --quiet --python $(BIN)/python $(PINNED) --editable '.[ray]'

setup-dev: setup-train ## Add what the tests need
	$(UV) pip install --quiet --python $(BIN)/python $(PINNED) --editable '.[dev,ray,teleop,warp]'
	@# Its NumPy pin conflicts with lerobot's, and the tests do not depend on it.
	$(UV) pip install --quiet --python $(BIN)/python --no-deps openpi-client==0.1.2

test: setup-dev ## Run every check
	@$(MAKE) --no-print-directory --old-file=setup-dev --jobs=2 --output-sync lint test-install
	@$(MAKE) --no-print-directory --old-file=setup-dev test-ros test-python

lint: setup-dev ## Check style, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-python: setup-dev ## Run the tests that need no ROS
	scripts/setup_lerobot_v21.sh
	@command -v chromedriver >/dev/null || scripts/apt_install.sh chromium chromium-driver
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8

test-install: setup ## Install the wheel outside the checkout and use it there
	scripts/test_install.sh

format: setup-dev ## Format the code and sort its imports
	$(BIN)/ruff check --fix --select I .
	$(BIN)/ruff format .

models: setup ## Bake the shipped robots again
	for model in $$(grep -l ^baked: src/franka_vla_core/franka_vla_core/embodiment/models/*); do \
		$(BIN)/franka-vla bake $$model || exit; done

experts: setup-train ## Train the shipped experts again, in out/experts
	for task in open_drawer close_drawer pull push pick_place; do \
		$(BIN)/franka-vla train-expert --task $$task --world mujoco --out out/experts/$$task || exit; \
		cp out/experts/$$task/expert.json src/sim_datagen/sim_datagen/expert/learned/shipped/$$task.json; done

pins: $(UV) ## Update constraints.txt after changing the dependencies
	$(UV) pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.12 \
		--no-header --no-annotate --output-file constraints.txt

$(UV):
	scripts/install_uv.sh

$(BIN)/python: | $(UV)
	scripts/create_venv.sh

.venv/.installed: $(SOURCES) | $(BIN)/python $(UV)
	$(UV) pip install --python $(BIN)/python $(PINNED) --editable .
	@touch $@

include tools/ros.mk
include tools/learn.mk
include tools/tabletop.mk
include tools/mobile.mk
include tools/figures.mk
