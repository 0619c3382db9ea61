name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  nox:
    name: ${{ matrix.sessions }} on Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", sessions: lint tests examples }
          - { python: "3.15", sessions: tests package }
          - { python: "3.11", sessions: oldest package }
          - { python: "3.11", sessions: workflows tools speckit, conda: true }
          - { python: "3.11", sessions: ollama llama demo dask, conda: true }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # pip cannot install from a shallow clone's git URL
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - if: matrix.conda
        uses: mamba-org/setup-micromamba@v2
      - if: matrix.conda
        name: Let bubblewrap make its namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: contains(matrix.sessions, 'tools')
        name: Install JUnit and Maven's plugins
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends junit4 libsurefire-java libmaven-{compiler,resources}-plugin-java
      - run: pip install --constraint constraints.txt nox
      - run: nox --sessions ${{ matrix.sessions }}
