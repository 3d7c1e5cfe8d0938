name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # This is the only job with the linters, PostgreSQL, and the versions in requirements-lowest.lock.
  debian:
    name: All checks, and the lowest library versions
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: .ci/run

  tests:
    name: Python ${{ matrix.python }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        # The oldest that pyproject.toml allows, and the newest with a wheel of everything in requirements.lock.
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements.lock

      - name: Install Pango on Linux
        if: runner.os == 'Linux'
        run: sh scripts/install-pango.sh
      - name: Install Pango on macOS, and OpenMP for LightGBM and XGBoost
        if: runner.os == 'macOS'
        run: brew install pango libomp
      # The runner has MSYS2 in C:\msys64, where WeasyPrint looks by default.
      - name: Install Pango on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: C:\msys64\usr\bin\bash.exe -lc "pacman -S --needed --noconfirm mingw-w64-ucrt-x86_64-pango"

      - name: Install the locked libraries
        run: python -m pip install --require-hashes --no-deps --requirement requirements.lock
      - name: Install the package
        run: python -m pip install --no-deps --no-build-isolation --editable .
      - name: Run the tests
        run: python -m pytest --numprocesses auto -ra
      - name: Build the demo
        run: model-report demo
      - name: Verify the demo
        run: model-report verify output
