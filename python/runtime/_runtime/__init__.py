"""Python code that every wheel carries a private copy of, as its ``_runtime`` subpackage."""
