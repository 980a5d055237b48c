"""Checks compiled CUDA code for register spills and other uses of local memory."""
