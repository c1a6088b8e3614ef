name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  verify:
    name: Other platforms, more versions, and each way to install
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: cargo xtask pre-release

  build:
    name: Build on ${{ matrix.runner }}
    strategy:
      matrix:
        include:
          # A static glibc still loads the system's name service modules, and musl does not.
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET" --no-self-update
          rustup default 1.95
      - name: Install a C compiler for musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - run: cargo xtask dist --target "$TARGET" --tag "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/
          if-no-files-found: error

  publish:
    name: Publish
    needs: [verify, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_CANDIDATE" ./preapply-*
        env:
          # A tag such as v1.0.0-rc.1 must not become the latest release.
          IS_CANDIDATE: ${{ contains(github.ref_name, '-') }}
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
