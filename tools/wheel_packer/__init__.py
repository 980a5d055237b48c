"""Writes the wheels of kernel_wheel."""
