#!/bin/sh
# Runs the justfile, and first installs `just` into .tools/ if it is missing.
set -eu
cd "$(dirname "$0")"
PATH=$PWD/.tools/bin:$PATH
if ! command -v just >/dev/null; then
    echo "Installing just into .tools/ (once)." >&2
    cargo install just --version '^1.59' --locked --debug --quiet --root .tools --config 'profile.dev.debug=false'
fi
exec just "$@"
