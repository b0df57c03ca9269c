name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      BINARY: target/${{ matrix.target }}/release/mcp-multi-bridge${{ matrix.suffix }}
      AUTH_BINARY: target/${{ matrix.target }}/release/mcp-multi-auth${{ matrix.suffix }}
      ASSET_ENDING: ${{ matrix.target }}${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: cargo build --locked --release
        env:
          # So that the Windows build needs no NASM.
          AWS_LC_SYS_PREBUILT_NASM: "1"
      - name: The tag names this version
        run: |
          test "v$("$BINARY" --version)" = "$GITHUB_REF_NAME"
          test "v$("$AUTH_BINARY" --version)" = "$GITHUB_REF_NAME"
      - if: runner.os == 'Linux'
        run: .ci/small-and-static "$BINARY" && .ci/small-and-static "$AUTH_BINARY"
      - run: bash .ci/run-demo "$BINARY"
      - run: cp "$BINARY" "mcp-multi-bridge-$ASSET_ENDING" && cp "$AUTH_BINARY" "mcp-multi-auth-$ASSET_ENDING"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: mcp-multi-*

  package:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: .ci/packaging

  publish:
    needs: [build, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum mcp-multi-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes mcp-multi-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
