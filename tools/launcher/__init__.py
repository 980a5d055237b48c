"""What tools/bazel does before it starts Bazel."""
