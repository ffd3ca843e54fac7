# The same commands as in README.md and CONTRIBUTING.md.

default:
    @just --list

# Run the real tools on a sample project
demo *args:
    cargo xtask demo {{ args }}

# The tests that need only Rust and git
test:
    cargo test --workspace

# Install all the tools
install:
    cargo install --locked --path crates/rbp

# Everything that CI runs, the tests against outside tools included
ci:
    bash .ci/run

# Measure the speed targets
bench *groups:
    cargo xtask bench {{ groups }}

# Write the JSON Schemas again, from the types
generate:
    cargo xtask generate

# Build a release archive
dist:
    cargo xtask dist
