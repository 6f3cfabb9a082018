name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# The published data sets are not in the repository, so the tests that read them are deselected here.
jobs:
  everyday:
    name: Everyday tests on ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # The README's two lines.
      - run: python -m pip install -e ".[test]"
      - run: python -m pytest -n auto -m "not slow and not cmdstan and not published"

  everything:
    name: Lint and all tests on Linux
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default; .ci/run finds the other by its name.
          python-version: |
            3.12
            3.11
      - run: .ci/run

  extension:
    name: The VS Code extension
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm install && npm run package
        working-directory: editors/vscode
      - uses: actions/upload-artifact@v4
        with:
          name: specc.vsix
          path: editors/vscode/specc.vsix
