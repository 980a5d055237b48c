name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # Only a push may write to the cache. A pull request gets an address whose credentials can only read.
  BAZEL_REMOTE_CACHE: ${{ github.event_name == 'push' && secrets.BAZEL_REMOTE_CACHE || vars.BAZEL_REMOTE_CACHE_READONLY }}
  BAZEL_FLAGS: --config=${{ github.event_name == 'push' && 'ci' || 'ci_readonly' }}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        rules: [upstream, bundled]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      BAZEL_RULES: ${{ matrix.rules }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: .ci/run

  wheels:
    strategy:
      # The first job fills the cache with the CUDA compiles, which no Python version changes.
      max-parallel: 1
      matrix:
        python: ["3.10", "3.11", "3.12", "3.13"]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
        with:
          python: ${{ matrix.python }}
      - run: ./tools/bazel test "$BAZEL_FLAGS" --config=manylinux //:wheels //python/...
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.python }}
          path: bazel-bin/python/*/wheel/*.whl
          if-no-files-found: error

  gpu:
    # Set the variable GPU_RUNNER once there is one. Code from a pull request never runs on it.
    if: github.event_name == 'push' && vars.GPU_RUNNER
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - name: Fail if there is no GPU, since the tests would only skip
        run: nvidia-smi
      # The cache key does not know whether a GPU was present, so results are neither read from it nor stored.
      - run: >-
          ./tools/bazel test --config=ci_readonly --nocache_test_results --local_test_jobs=1
          --strategy=TestRunner=local //tests/...
