# The README's two commands in Blender's own builds, on each system that users have. Then the zips.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest, ubuntu-latest]
        blender: [4.2.0, 4.5.18, 5.3.1]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 150
    env:
      DOWNLOAD: https://download.blender.org/release/Blender
      VERSION: ${{ matrix.blender }}
      SPLATLOD_NO_GPU: "1" # the runners have no graphics card
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install Blender on Windows
        if: runner.os == 'Windows'
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location -o blender.zip "$DOWNLOAD${VERSION%.*}/blender-$VERSION-windows-x64.zip"
          7z x -bso0 blender.zip
          echo "BLENDER=$RUNNER_TEMP/blender-$VERSION-windows-x64/blender.exe" >> "$GITHUB_ENV"
      - name: Install Blender on macOS
        if: runner.os == 'macOS'
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location -o blender.dmg "$DOWNLOAD${VERSION%.*}/blender-$VERSION-macos-arm64.dmg"
          hdiutil attach -nobrowse -mountpoint image blender.dmg
          cp -R image/Blender.app .
          echo "BLENDER=$RUNNER_TEMP/Blender.app/Contents/MacOS/Blender" >> "$GITHUB_ENV"
      - name: Install Blender on Linux
        if: runner.os == 'Linux'
        working-directory: ${{ runner.temp }}
        run: |
          sudo apt-get update --quiet
          sudo apt-get install --quiet --yes libegl1 libgl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1
          curl --fail --silent --show-error --location "$DOWNLOAD${VERSION%.*}/blender-$VERSION-linux-x64.tar.xz" | tar -xJ
          echo "BLENDER=$RUNNER_TEMP/blender-$VERSION-linux-x64/blender" >> "$GITHUB_ENV"

      - run: python build.py demo
      - uses: actions/upload-artifact@v4
        with:
          name: demo-${{ matrix.system }}-${{ matrix.blender }}
          path: .build/demo.png
          include-hidden-files: true
      - run: python build.py test
        if: ${{ !cancelled() }}

  package:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python build.py package --platform windows-x64 macos-arm64 macos-x64 linux-x64 linux-arm64
      - uses: actions/upload-artifact@v4
        with:
          name: repository
          path: dist/
          compression-level: 0
