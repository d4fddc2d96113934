# Every target installs what it lacks, and stops the servers that it starts. `make` lists them.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.NOTPARALLEL:

PROFILE = dev
FAULTS = 1000
SEED = 1
CARGO_TARGET_DIR ?= target

cache := $(HOME)/.cache/glassbox
estate := tests/estate
chart := charts/glassbox
adapters := ./sdk/python/src/glassbox/adapters
crd_files := crds/crds.yaml $(chart)/files/crds.yaml

# The same for every cargo command, so that each reuses what the last one compiled.
cargo_flags := --locked --profile $(PROFILE)

export GLASSBOX_BIN := $(abspath $(CARGO_TARGET_DIR))/$(PROFILE:dev=debug)
export GLASSBOX_LAUNCHER := $(GLASSBOX_BIN)/static/glassbox-launcher
export PATH := $(cache)/venv/bin:$(cache)/rust/bin:$(cache)/tools/bin:$(PATH)
export DATAHUB_TELEMETRY_ENABLED := false

with_servers := $(estate)/with postgres docker --
in_cluster := $(estate)/with docker cluster -- $(estate)/cluster exec
with_frameworks := PYTHONPATH=sdk/python/src $(cache)/agents/bin/python

# $(call sources,EXTENSION,INTERPRETER): the files of one language, by name or by first line.
sources = $(shell find . \( -name target -o -name '.?*' ! -name .ci \) -prune -o -type f \
	\( -name '*.$(1)' -print -o -perm -u+x -exec \
	awk '/^.!.*$(2)/ { print FILENAME } { nextfile }' {} + \))
python_files = $(call sources,py,python)
typed_python_files = $(strip $(foreach file,$(python_files),$(if $(findstring /tests/,$(file)),,$(file))))
# The estate's libraries are checked through the scripts that source them.
shell_files = $(filter-out ./$(estate)/lib/%,$(call sources,sh,sh))

# $(call build_static,PACKAGE). The copy is the one to use: the next build of the workspace
# replaces the original with a dynamically linked one.
define build_static
cargo rustc $(cargo_flags) -p $(1) --bin $(1) -- -C target-feature=+crt-static
install -D --compare $(GLASSBOX_BIN)/$(1) $(GLASSBOX_BIN)/static/$(1)
endef

.PHONY: help demo cluster-demo build crds test test-rust test-python test-agents test-transports e2e chaos \
	conformance bench bench-queries lint lint-rust lint-python lint-shell lint-chart lint-crds lint-licences test-install

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: build ## Tell the whole story on this machine, with SQLite and Docker; STAY=1 keeps its console up
	@$(estate)/with docker -- examples/shop/demo

cluster-demo: build ## Tell it on Kubernetes, with PostgreSQL and Kafka (needs root)
	@$(in_cluster) examples/shop/cluster-demo

build: ## Compile everything; PROFILE=release optimises
	@$(estate)/install build
	cargo build $(cargo_flags) --workspace --all-targets
	ln --symbolic --force glassbox $(GLASSBOX_BIN)/kubectl-glassbox
	$(call build_static,glassbox-launcher)
	$(call build_static,shop-agents)

crds: build ## Regenerate the CRDs from their Rust types
	crds=$$($(GLASSBOX_BIN)/crdgen); \
	for file in $(crd_files); do mkdir -p "$${file%/*}"; echo "$$crds" >"$$file"; done

# The later suites spend much of their time waiting, so the cluster's run beside the others.
test: lint test-rust test-install ## Run the lints and every test (needs root)
	@$(estate)/install python agents helm ssh
	printf '%s\n' e2e 'test-python test-agents test-transports' | \
		$(with_servers) xargs --max-procs=2 -L1 $(MAKE) --no-print-directory --assume-old=build

test-rust: build ## Run the Rust tests, with PostgreSQL and Docker
	$(with_servers) cargo test $(cargo_flags) --workspace --no-fail-fast

test-python: build ## Test the binaries, the chart, and agreement with DataHub's SDK
	@$(estate)/install python agents helm ssh browser promtool
	$(estate)/with postgres docker s3 -- pytest tests/datahub tests/chart tests/local

test-agents: build ## Test the Python runtime, real frameworks and exporters, and the Collector
	@$(estate)/install python agents otel
	$(with_frameworks) -m pytest sdk/python/tests
	pytest tests/agents

test-transports: build ## Test change intake on Kafka, on pgQueue and in DataHub Actions
	@$(estate)/install python
	$(estate)/with postgres kafka -- pytest tests/transports

e2e: build ## Test the chart's installation on Kubernetes, and a few faults (needs root)
	@$(estate)/install ssh python agents gitops
	$(in_cluster) sh -c 'pytest tests/e2e && pytest tests/chaos'

chaos: build ## Check the promises through FAULTS=1000 faults, drawn from SEED=1 (needs root)
	@$(estate)/install python
	$(in_cluster) pytest tests/chaos --capture=no --faults=$(FAULTS) --seed=$(SEED)

test-install: build ## Install the last commit with `cargo install --git`, and recall with it
	@$(estate)/install python
	cargo fetch --locked
	CARGO_BUILD_BUILD_DIR=$(abspath $(CARGO_TARGET_DIR)) $(estate)/with docker -- pytest tests/install

conformance: build ## Run the outside vectors and recorded traffic in DIR=...
	$(GLASSBOX_BIN)/glassbox-conformance "$(DIR)"
	@$(estate)/install agents
	$(with_frameworks) sdk/python/tests/conformance.py "$(DIR)"

# Said at once, not after the build.
ifneq ($(filter conformance,$(MAKECMDGOALS)),)
ifeq ($(DIR),)
$(error name the folder of vectors: make conformance DIR=FOLDER)
endif
endif

ifeq ($(PROFILE),release)
bench: ## Measure an optimised build on PostgreSQL, and the Python runtime; ARGS=... passes options
	@$(estate)/install build agents
	cargo build $(cargo_flags) --workspace --bin glassbox --bin glassbox-otlp-receiver --bin glassbox-bench
	$(estate)/with postgres kafka -- $(GLASSBOX_BIN)/glassbox-bench $(ARGS)
	$(with_frameworks) sdk/python/tests/overhead.py
else
bench:
	@$(MAKE) --no-print-directory bench PROFILE=release
endif

bench-queries: build ## Time the API over a million decisions on PostgreSQL
	@$(estate)/install python
	PYTHONPATH=tests/lib $(estate)/with postgres -- python tests/bench/queries.py

lint: lint-python lint-shell lint-chart lint-licences lint-rust lint-crds ## Run every lint

lint-rust:
	@$(estate)/install build lint
	cargo fmt --all --check
	cargo clippy $(cargo_flags) --workspace --all-targets -- -D warnings

lint-python:
	@$(estate)/install python agents
	ruff check $(python_files)
	ruff format --check $(python_files)
	mypy --scripts-are-modules $(filter-out $(adapters)/%,$(typed_python_files))
	mypy --python-executable $(cache)/agents/bin/python $(adapters)

lint-shell:
	@$(estate)/install python
	shellcheck --external-sources --check-sourced --source-path SCRIPTDIR:$(estate) $(shell_files)

lint-chart:
	@$(estate)/install helm
	helm lint --strict $(chart) --set trial.enabled=true
	helm lint --strict $(chart) --values tests/chart/production.yaml

lint-licences:
	@$(estate)/install build licences
	cargo deny --locked check licenses sources

lint-crds: build
	for file in $(crd_files); do \
		diff --unified "$$file" <(echo "$$($(GLASSBOX_BIN)/crdgen)") || \
			{ echo "$$file differs from the Rust types. Run: make crds" >&2; exit 1; }; \
	done
