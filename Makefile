# `make help` lists the targets.

PIPELINE ?= pipelines/quickstart.yaml
OUT ?= out/$(basename $(notdir $(PIPELINE)))
KEEP ?= 10
PYTHON ?= python3
TARGET := $(or $(CARGO_TARGET_DIR),target)
# Training on a GPU is built in wherever there is an NVIDIA driver, or Slurm: a login node has no driver.
FEATURES ?= $(if $(shell command -v nvidia-smi || command -v sbatch),cuda)
CARGO_FLAGS = --release --locked --features '$(FEATURES)'
BUILT := $(TARGET)/release/duda
DUDA ?= $(BUILT)
LINTERS := $(TARGET)/linters
PEERS := $(TARGET)/peers
WHEEL_TOOLS := $(TARGET)/wheel-tools

# FEINA and BETO's vocabulary are not ours to ship. The tests that need them are ignored unless asked for.
DUDA_TEST_DATA ?= $(abspath $(wildcard ../shared/data))
ifneq ($(DUDA_TEST_DATA),)
export DUDA_TEST_DATA
FEINA ?= $(wildcard $(DUDA_TEST_DATA)/feina/feina.xlsx)
BANKING ?= $(wildcard $(DUDA_TEST_DATA)/banking77/train.csv)
endif
BENCH_FLAGS = --duda '$(DUDA)' --scratch '$(TARGET)' $(if $(FEINA),--feina '$(FEINA)') $(ARGS)

.PHONY: help build run lexical nightly test lint schemas bench gpu-check cuda-libraries-check dist wheel
.DELETE_ON_ERROR:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-20s %s\n", $$1, $$2}' Makefile

build: ## Build duda, unless DUDA=FILE names a prebuilt binary
ifeq ($(DUDA),$(BUILT))
	@if command -v cargo >/dev/null; then cargo build $(CARGO_FLAGS); elif ! test -x '$(DUDA)'; then \
	  echo 'cargo is missing. Install Rust with rustup, or name a prebuilt binary with DUDA=FILE' >&2; exit 2; fi
endif

run: build ## Run the quickstart, or PIPELINE=FILE, with the flags in ARGS
	'$(DUDA)' run '$(PIPELINE)' $(ARGS)

lexical: build ## Propose simpler words offline for the sample items; WORDS=FILE gives your own frequency list
	'$(DUDA)' run pipelines/lexical.yaml $(if $(WORDS),--set 'words.path=$(WORDS)') $(ARGS)

nightly: build ## Run PIPELINE, say what changed, and keep the newest KEEP runs
	@'$(DUDA)' nightly '$(PIPELINE)' --out '$(OUT)' --keep '$(KEEP)' $(ARGS)

test: ## Run the tests; ARGS=--include-ignored adds those on public data, large checkpoints, Chromium and Slurm
	cargo test $(CARGO_FLAGS) -- $(ARGS)

lint: $(LINTERS)/ready ## Check the format, the lints and Python's types
	cargo fmt --check
	rustfmt --check --edition 2024 src/model/families/*.rs
	cargo clippy --release --locked --all-targets -- -D warnings
	cargo clippy --release --locked --all-targets --features cuda -- -D warnings
	$(LINTERS)/bin/ruff check
	$(LINTERS)/bin/ruff format --check
	$(LINTERS)/bin/mypy
	sed -n '/^```python/,/^```$$/{/^```/!p}' README.md > $(TARGET)/readme.py
	$(LINTERS)/bin/mypy python/duda $(TARGET)/readme.py

schemas: build ## Regenerate schemas/, docs/reference/stages.md and docs/reference/tables.md from the types
	'$(DUDA)' schema pipeline > schemas/pipeline.schema.json
	'$(DUDA)' schema tables > schemas/tables.json
	'$(DUDA)' schema stages > docs/reference/stages.md
	'$(DUDA)' schema columns > docs/reference/tables.md

bench: build $(PEERS)/ready ## Hold duda against PyTorch, SciPy and cleanlab, and simulate its statistics; FEINA=FILE gives the texts
	$(PEERS)/bin/python benches/bench.py --features '$(FEATURES)' $(if $(BANKING),--banking '$(BANKING)') \
	  $(if $(DUDA_TEST_DATA),--data '$(DUDA_TEST_DATA)') $(BENCH_FLAGS)

# PYTHON serves if it has the packages. Otherwise they are installed, but not for a machine with no GPU.
gpu-check: build ## Compare CUDA with the CPU, with itself, and with PyTorch's speed on the same GPU
	@python='$(PYTHON)'; \
	  if ! "$$python" -c 'import numpy, pyarrow, safetensors, torch, transformers' 2>/dev/null; then \
	    $(if $(filter --rehearse,$(ARGS)),true,nvidia-smi -L) || { echo 'There is no GPU to check' >&2; exit 3; }; \
	    $(MAKE) '$(PEERS)/ready' || exit 3; python='$(PEERS)/bin/python'; fi; \
	  mkdir -p '$(TARGET)' && "$$python" -u benches/gpu_check.py --duda '$(DUDA)' --scratch '$(TARGET)' $(ARGS)

cuda-libraries-check: override FEATURES := cuda
cuda-libraries-check: build ## With no GPU, install and try the libraries that drivers 535, 570 and 580 get (4 GB)
	tests/e2e/cuda/libraries.sh '$(DUDA)' '$(TARGET)/tmp/stand-in-cuda'

wheel: $(WHEEL_TOOLS)/ready ## Build the wheel, for any x86-64 Linux with glibc 2.28 or later, into target/wheels
	PATH='$(abspath $(WHEEL_TOOLS))/bin':"$$PATH" python/wheel.sh '$(TARGET)'

dist: override FEATURES := cuda
dist: build ## Pack the CUDA build and its GPU check into an archive under 50 MB
	benches/dist.sh '$(DUDA)' '$(TARGET)/dist'

$(LINTERS)/ready: .ci/requirements.txt
$(PEERS)/ready: benches/requirements.txt
$(WHEEL_TOOLS)/ready: python/requirements.txt
$(LINTERS)/ready $(PEERS)/ready $(WHEEL_TOOLS)/ready:
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $^
	touch $@
