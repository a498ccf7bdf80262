name: Prepare
description: Installs the Rust that the crates require, Python and Node, and on Linux what the recipes fetch their tools with.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt --target wasm32-wasip2
        rustup default "$version"
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - uses: actions/setup-node@v6
      with:
        node-version: 26
    - if: runner.os == 'Linux'
      uses: mamba-org/setup-micromamba@v2
      with:
        micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
        init-shell: none
    - if: runner.os == 'Linux'
      shell: bash
      run: echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
