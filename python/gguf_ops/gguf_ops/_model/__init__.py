"""Builds a transformers model from a GGUF file. Only ``load_model`` imports transformers, when it is called."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from .._qtypes import check_float_dtype
from .file import ModelFile


def load_model(
    path: str | os.PathLike[str],
    *,
    dtype: torch.dtype | None = None,
    device: str | torch.device = "cpu",
    progress: bool = False,
) -> Any:
    """Load a GGUF file as a transformers causal language model whose matrices stay packed.

    The model is in evaluation mode, and none of its parameters requires a gradient.

    Args:
        path: A file of the llama, qwen2, qwen3 or qwen3moe architecture, or any part of a split one.
        dtype: That of the activations: float32, float16 or bfloat16. By default float32 on the CPU, else bfloat16.
        device: Where the model is put, one tensor at a time.
        progress: Show a progress bar on standard error.

    Raises:
        ValueError: The file is damaged, cut short or of another architecture. The message names the cause.
    """
    device = torch.device(device)
    if dtype is None:
        dtype = torch.float32 if device.type == "cpu" else torch.bfloat16
    check_float_dtype("dtype", dtype)
    if find_spec("transformers") is None:
        raise ImportError("load_model needs transformers 5 or later: install it, or this wheel's `transformers` extra")
    file = ModelFile(Path(path))

    from .assemble import assemble

    return assemble(file, dtype, device, progress)
