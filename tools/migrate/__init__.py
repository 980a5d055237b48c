"""`kernel-grid init`: learns what a setup.py would build, and writes the Bazel files that build the same."""
