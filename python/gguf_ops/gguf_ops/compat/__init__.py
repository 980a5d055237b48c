"""gguf_ops under the names that other libraries call."""
