# A tag vVERSION makes a release in the form that the Terraform and OpenTofu registries take.
# Needs the secrets GPG_PRIVATE_KEY (armoured, RSA) and GPG_PASSPHRASE.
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
  tests:
    uses: ./.github/workflows/tests.yml

  build:
    strategy:
      matrix:
        include:
          - { platform: linux_amd64, target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { platform: linux_arm64, target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { platform: darwin_amd64, target: x86_64-apple-darwin, runner: macos-15-intel }
          - { platform: darwin_arm64, target: aarch64-apple-darwin, runner: macos-15 }
          - { platform: windows_amd64, target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { platform: windows_arm64, target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: target/${{ matrix.target }}/release/terraform-provider-kube${{ startsWith(matrix.platform, 'windows') && '.exe' || '' }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default stable && rustup update --no-self-update stable && rustup target add "$TARGET"
      - name: Link with musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Need neither NASM nor the Visual C++ runtime
        if: runner.os == 'Windows'
        run: printf '%s\n' AWS_LC_SYS_PREBUILT_NASM=1 RUSTFLAGS=-Ctarget-feature=+crt-static >>"$GITHUB_ENV"
      - run: cargo build --release --locked --target "$TARGET"
      - name: Check that it runs, and has the tag's version
        run: test "$("$PROGRAM" --version)" = "terraform-provider-kube ${GITHUB_REF_NAME#v}"
      - name: Check that it is static
        if: runner.os == 'Linux'
        run: file "$PROGRAM" | grep -E 'statically linked|static-pie linked'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: ${{ env.PROGRAM }}
          if-no-files-found: error

  publish:
    needs: [tests, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Package
        run: for folder in built/*; do scripts/package "$folder"/* dist "${folder#built/}"; done
      - name: Sign
        env:
          GPG_PRIVATE_KEY: ${{ secrets.GPG_PRIVATE_KEY }}
          GPG_PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
        run: |
          gpg --batch --import <<<"$GPG_PRIVATE_KEY"
          gpg --batch --pinentry-mode loopback --passphrase-fd 0 --detach-sign dist/*_SHA256SUMS <<<"$GPG_PASSPHRASE"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
