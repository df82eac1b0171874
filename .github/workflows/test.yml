name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
      - run: sudo apt-get update && sudo apt-get install -y qemu-user
      - run: make cross dist-check

  versions:
    strategy:
      matrix:
        include:
          - { python: "3.11", compiler: g++, constraints: tests/oldest.txt }
          - { python: "3.14", compiler: clang++, constraints: "" }
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make test
        env:
          CXX: ${{ matrix.compiler }}
          PIP_CONSTRAINT: ${{ matrix.constraints }}

  # The runner has MinGW-w64's gcc on its PATH. An editable build has the tests' probes.
  windows:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install --editable . --requirement tests/windows/requirements.txt
      - run: python -m pytest -q "@tests/windows/selection.txt"

  macos-arm64:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # LightGBM, the tests' oracle, needs it.
      - run: brew install libomp
      - run: make test
      # The runner's GPU is paravirtual, so its times say little.
      - run: make metal-check ARGS="--share 0.1"
        if: ${{ !cancelled() }}
