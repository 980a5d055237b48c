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
        include:
          - { rules: bundled, bazel: 7.7.1 }
          - { rules: upstream, bazel: 7.7.1 }
          - { rules: upstream, bazel: 9.0.0 }
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      BAZEL_RULES: ${{ matrix.rules }}
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - name: Allow the user namespaces that the sandboxes of Bazel and BuildBox need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  wheels:
    strategy:
      matrix:
        cuda: ["13.0", "12.9"]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
        with:
          python: "3.10" # The wheels are abi3, so they serve every later Python too.
      - run: ./tools/bazel test "$BAZEL_FLAGS" --config=manylinux --//:cuda_version=${{ matrix.cuda }} //:wheels //python/...
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-cuda-${{ matrix.cuda }}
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
