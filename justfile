# Run these as `./just RECIPE`. Each installs what it needs beyond Rust and a C compiler.

# The tests and plugins/build look for what they need in target/.
export CARGO_TARGET_DIR := justfile_directory() / "target"

# Where `toolchains` installs those of the other languages.
export PATH := justfile_directory() / ".tools/python/bin:" + justfile_directory() / ".tools/go/bin:" + env("PATH")

# Host recipes build the whole workspace: any part of it would have other features, and so another Wasmtime.
guests := "--manifest-path plugins/Cargo.toml --target-dir target/guests --workspace"

# tests/interop/prepare puts Node there if the system's is too old.
node_path := 'PATH="' + justfile_directory() + '/.tools/node/bin:$PATH"'

import? 'packaging/recipes.just'
import? 'tests/cluster/recipes.just'
import? 'tests/languages/recipes.just'
import? 'tests/share/recipes.just'

[private]
default:
    @just --list --unsorted

# Build the binary into target/release and the plugins into target/plugins
build: plugins (optimised "toolcell")

# Each program takes minutes to link, so only those that a recipe runs are built.
[private]
optimised program:
    cargo build --workspace --exclude toolcell-cluster --release --locked --bin {{ program }}

# Watch an agent use real tools, with a scripted model: no key and no network
demo: build
    @tests/demo/run target/release/toolcell

# Lint, then run every quick test
test: lint plugins (scripts "test")
    cargo test {{ guests }} --locked
    cargo build --workspace --locked
    rm -rf target/test-cache
    cargo test --workspace --locked

# Take each language from `new` to `call`, and run the behaviour suite and the plugins' cases
test-languages *filter: languages
    cargo test --workspace --locked --test languages -- {{ filter }}

# Build the Python package into target/wheels
wheel: (pip "maturin")
    rm -rf target/wheels
    maturin build --release --locked --manifest-path host/python/Cargo.toml --out target/wheels

# Test the wheel on the real LangGraph, in a clean environment
test-python: servable installed
    .tools/wheel/bin/pytest --quiet -p no:cacheprovider tests/python

# Time a one-node graph beside LangGraph's ToolNode
bench-python: plugins installed
    .tools/wheel/bin/python tests/python/bench.py

[private]
installed: wheel
    python3 -m venv --clear .tools/wheel
    .tools/wheel/bin/pip install --quiet "$(ls target/wheels/*.whl)[langgraph]" langchain langgraph-checkpoint-sqlite pytest

# Let a small real model call a plugin, through llama.cpp on loopback
test-live: plugins
    tests/live/prepare
    cargo build --workspace --locked
    python3 tests/live/check.py target/debug/toolcell

# Let MCP's official Python client list, call and see a hot reload
test-python-client: servable
    tests/interop/prepare python
    .tools/python/bin/python tests/interop/test_client.py

# The same with the official TypeScript client
test-typescript-client: servable
    tests/interop/prepare node
    {{ node_path }} node --test tests/interop/client.test.js

# Run MCP's official conformance suite
conformance: servable
    tests/interop/prepare node
    {{ node_path }} node tests/interop/conformance.js

# Check formatting and lints
lint: toolchain (scripts "lint") lint-go lint-c lint-project
    cargo fmt --all --check
    cargo fmt --manifest-path plugins/Cargo.toml --all --check
    cargo clippy --workspace --all-targets --locked -- -D warnings
    cargo clippy --workspace --all-targets --test cluster --features toolcell/cluster --locked -- -D warnings
    cargo clippy {{ guests }} --all-targets --locked -- -D warnings
    cargo clippy {{ guests }} --target wasm32-wasip2 --locked -- -D warnings
    cargo fmt --manifest-path tests/peers/extism/Cargo.toml --check
    cargo clippy --manifest-path tests/peers/extism/Cargo.toml --target-dir target/bench/extism --locked -- -D warnings

# Time toolcell beside Wassette, hyper-mcp, rmcp alone and bare Wasmtime. Name parts to run only those
bench *parts: build (optimised "bench")
    tests/peers/prepare
    target/release/bench {{ parts }}

# Time each job at its usual size and at ten times that
bench-wide: build (optimised "bench")
    target/release/bench wide deadlines

# Time the agent's turns, and weigh its threads, beside LangGraph
bench-agent: build (optimised "bench")
    python3 -m venv .tools/langgraph
    .tools/langgraph/bin/pip install --quiet 'langgraph>=1.3,<2' langgraph-checkpoint-sqlite
    target/release/bench agent

# Make a million calls, a tenth of them misbehaving, and check answers, memory, descriptors and threads
soak calls="1000000": build (optimised "soak")
    target/release/soak {{ calls }}

# Build the plugins and the test guests
plugins: toolchain
    plugins/build --workspace --locked

[private]
servable: plugins
    cargo build --workspace --locked

# The step `lint` or `test` for Python and JavaScript. Neither builds a component.
# `test` needs only Rust, so each half runs where its language can be had.
[private]
scripts step:
    #!/bin/sh
    set -eu
    if python3 -c 'import ensurepip, tomllib' 2>/dev/null; then
        tests/interop/prepare python
        just python-{{ step }}
    else
        just missing "Python 3.11 with venv"
    fi
    if tests/interop/prepare node; then
        {{ node_path }}:$PWD/.tools/npm/node_modules/.bin just js-{{ step }}
    else
        just missing "Node 26"
    fi

# A newcomer with Rust alone can still test the Rust. CI must leave nothing out.
[private]
missing what:
    @echo "There is no {{ what }}, so its code is not checked." >&2; test -z "${CI:-}"

[private]
python-lint: (pip "'langgraph>=1.3.6,<1.4'")
    mypy --no-error-summary host/python/toolcell host/python/examples
    ruff check --quiet
    ruff format --quiet --check
    mypy --no-error-summary sdk/python/toolcell_sdk sdk/python/build.py tests/interop/test_client.py
    # Each is a module named `tools`, so each takes a run.
    for tools in plugins/*/tools.py tests/languages/python/tools.py tests/languages/words/python/tools.py host/forge/templates/python/tools.py; do \
        mypy --no-error-summary "$tools" || exit; \
    done

[private]
js-lint:
    biome ci --error-on-warnings
    tsc
    tsc --project sdk/js/tests

[private]
python-test:
    PYTHONPATH=sdk/python python3 -B -m pytest --quiet -p no:cacheprovider sdk/python plugins/database_query

[private]
js-test:
    node --test --test-reporter=dot sdk/js/tests/sdk.test.js

# `test` needs only Rust, so this runs where Go can be had.
[private]
lint-go:
    @if just go; then just vet-go; else just missing Go; fi

[private]
vet-go:
    ! gofmt -l sdk/go plugins tests/languages host/forge/templates | grep .
    for module in sdk/go/go.mod plugins/*/go.mod tests/languages/*/go.mod; do \
        GOOS=wasip1 GOARCH=wasm go vet -C "$(dirname "$module")" -trimpath ./... || exit; \
    done
    GOOS=wasip1 GOARCH=wasm go vet -C sdk/go -trimpath ../../host/forge/templates/go/main.go

[private]
lint-c:
    cc -fsyntax-only -Wall -Wextra -Wconversion -Wshadow -Werror -Isdk/c \
        sdk/c/*.c sdk/c/tests/*.c plugins/*/*.c tests/languages/c/*.c host/forge/templates/c/*.c

# Install the other languages' toolchains into .tools/, and build their plugins into target/plugins
languages: toolchain toolchains
    cargo build --workspace --locked
    for dir in plugins/*/; do \
        if [ -f "$dir/cases.toml" ] && [ ! -f "$dir/Cargo.toml" ]; then \
            target/debug/toolcell --config /dev/null build "$dir" --out target/plugins || exit; \
        fi; \
    done

[private]
toolchains: (pip "ziglang") go

# Installs packages from PyPI into .tools/python
[private]
pip +packages:
    @test -x .tools/python/bin/pip || python3 -m venv .tools/python
    @.tools/python/bin/pip install --quiet --disable-pip-version-check {{ packages }}

[private]
go:
    @go list weak >/dev/null 2>&1 || micromamba create --quiet --yes --prefix .tools/go --channel conda-forge go-nocgo \
        || { echo "Install Go 1.24 or later, or micromamba." >&2; exit 1; }

[private]
toolchain:
    @test -d "$(rustc --print target-libdir --target wasm32-wasip2)" || rustup target add wasm32-wasip2
    @cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
    @cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
