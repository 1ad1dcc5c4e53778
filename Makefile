# FILTER=text runs only the tests whose names hold that text. acceptance-tests/README.md lists the other settings.
FILTER ?=
TARGET := $(or $(CARGO_TARGET_DIR),target)
RELEASE := $(TARGET)/release/terraform-provider-kube

.PHONY: demo test test-all lint build tools

demo: tools build
	$(TARGET)/debug/demo

test: tools build
	cargo test --workspace --locked -- $(FILTER)

# Every test on both CLIs and through every input.
test-all:
	KUBE_TEST_ALL=1 $(MAKE) test

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

# With the tests' dependencies in view, so that cargo compiles each library with one set of features, once.
build:
	cargo build --workspace --all-targets --locked

tools:
	scripts/install-tools

# BENCH="--help" lists the choices of rows, steps, contenders, CLI, size, delay and folder.
.PHONY: bench release
bench: tools
	cargo build --release --locked --bins --example idle
	KUBE_TEST_PROVIDER=$(RELEASE) cargo run --locked --quiet --package acceptance-tests --bin bench -- \
		--idle $(TARGET)/release/examples/idle $(BENCH)

release:
	cargo build --release --locked

# Rewrites the generated parts of docs/.
.PHONY: docs
docs:
	WRITE_DOCS=1 cargo test --locked --test docs

.PHONY: install dev dist test-kind test-release test-with
install: release
	scripts/install $(RELEASE)

# Prints nothing else, so that `make dev > dev.tfrc` works.
dev:
	@cargo build --locked
	@scripts/dev-overrides $(TARGET)/debug

dist: release
	scripts/package $(RELEASE) dist

ACCEPTANCE = cargo test --workspace --locked --test acceptance -- $(FILTER)

# OFFLINE=1 needs root, and neither Docker nor an image registry.
test-kind: tools build
	$(if $(filter 1,$(OFFLINE)),scripts/kind/with-engine) scripts/with-kind $(ACCEPTANCE)

# PLATFORM=linux_amd64, linux_arm64 (needs qemu-user) or windows_amd64 (needs Wine), say.
test-release: tools build
	scripts/build-release $(PLATFORM)
	provider=$$(scripts/emulate-release $(PLATFORM)) && KUBE_TEST_PROVIDER=$$provider $(ACCEPTANCE)

# TOOL=terraform=1.5.7, opentofu=1.9.1 or kubernetes-server=1.29.4, say.
test-with: build
	scripts/install-tools-with $(TOOL)
	KUBE_TEST_TOOLS=.tools/$(subst =,-,$(TOOL)) $(ACCEPTANCE)

.PHONY: vet
vet:
	scripts/vet
