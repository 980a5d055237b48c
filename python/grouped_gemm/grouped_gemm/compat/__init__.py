"""Adapters that let other libraries call grouped_gemm. Each imports its library only when it is used."""
