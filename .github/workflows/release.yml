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
        platform: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    runs-on: ${{ startsWith(matrix.platform, 'darwin') && 'macos-15' || 'ubuntu-24.04' }}
    timeout-minutes: 60
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: scripts/build-release "$PLATFORM"
      - name: Run the stories with it
        if: matrix.platform == 'linux_amd64'
        run: |
          rustup default stable && rustup update stable
          make test-release FILTER=stories::
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/platforms/${{ matrix.platform }}/terraform-provider-kube*
          if-no-files-found: error

  start:
    needs: build
    strategy:
      matrix:
        include:
          - { platform: linux_amd64, runner: ubuntu-24.04 }
          - { platform: linux_arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin_amd64, runner: macos-15-intel }
          - { platform: darwin_arm64, runner: macos-15 }
          - { platform: windows_amd64, runner: windows-2025 }
          - { platform: windows_arm64, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.platform }}
      - name: Check that it runs on its own platform, and has the tag's version
        run: |
          program=$(ls)
          chmod +x "$program"
          test "$("./$program" --version)" = "terraform-provider-kube ${GITHUB_REF_NAME#v}"

  publish:
    needs: [tests, start]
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
