"""Top-k under the names by which the serving engines call it. Importing these modules imports no framework."""

from . import sglang, vllm

__all__ = ["sglang", "vllm"]
