"""Only a traced call imports this. Marking a function imports torch's compiler, which takes seconds."""

import torch

from ._route import ask_gpu


@torch.compiler.assume_constant_result
def ask_gpu_once(ordinal: int, accumulate: bool) -> bool:
    return ask_gpu(ordinal, accumulate)
