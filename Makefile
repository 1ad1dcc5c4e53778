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
bench: tools release
	KUBE_TEST_PROVIDER=$(RELEASE) cargo run --locked --quiet --package acceptance-tests --bin bench -- $(BENCH)

release:
	cargo build --release --locked
