# The README's two commands on each system. The runners have no GPU of their own.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install Mesa's OpenGL, as Windows' own software driver stops at version 1.1
        if: runner.os == 'Windows'
        uses: pyvista/setup-headless-display-action@v4
      - run: python3 tools/run.py example
      - run: python3 tools/run.py test
      - name: Tell what it ran on
        if: ${{ !cancelled() }}
        run: .venv/*/shaderray info
