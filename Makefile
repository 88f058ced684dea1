TARGET := $(or $(CARGO_TARGET_DIR),target)
LISTEN ?= 127.0.0.1:8080


# Builds, scans the example fleet and serves the dashboard.
run:
	scripts/setup.sh run
	cargo build --release --locked
	$(TARGET)/release/cdkfleet --data-dir $(TARGET)/example-data serve --listen $(LISTEN) examples/fleet/*

test:
	scripts/setup.sh test
	cargo test --workspace --locked

lint:
	scripts/setup.sh run
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

# docs/performance.md has the method.
bench:
	scripts/setup.sh bench
	cargo build --release --locked
	python3 scripts/bench.py $(TARGET)/release/cdkfleet $(ONLY)
