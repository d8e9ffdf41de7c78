# The unit tier and the bundled sample, on the systems that .ci/run does not cover.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
        python: ["3.11", "3.14"]
        unit: [true]
        exclude:
          - { os: macos-15-intel, python: "3.14" } # onnxruntime has no wheel for it.
        include:
          # Some of the unit tier's own libraries have no wheels here.
          - { os: windows-11-arm, python: "3.13", unit: false }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install without a compiler
        run: python -m pip install --only-binary ":all:" .
      - name: Transcribe the bundled sample
        run: transcribe asr_runtime/assets/sample.flac | grep -i "quick brown fox"
      - name: Run the unit tier
        if: matrix.unit
        run: |
          python -m pip install --editable '.[unit-test]'
          python -m pytest tests/unit
