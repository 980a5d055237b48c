name: Set up
description: Python, and micromamba, with which tools/bazel installs Bazel.
inputs:
  python:
    description: The Python version.
    default: "3.11"
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python }}
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
        micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
    - run: echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      shell: bash
