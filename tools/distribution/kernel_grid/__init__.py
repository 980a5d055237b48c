"""Builds CUDA extensions into cached, spill-gated wheels. The folder `module` holds the Bazel module and its tools."""
