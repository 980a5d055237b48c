"""Takes the seeds of a call that was given none from the framework's generator."""

import threading
from typing import Any

from ._runtime.frameworks import Tensor

_GENERATOR_LOCK = threading.Lock()

# The offset of a CUDA generator of torch moves in steps of this size.
_OFFSET_STEP = 4

# Row r gets the call's seed plus r, so the seeds of two calls lie as far apart as a call can have rows.
_MAX_ROWS = 2**31

# This odd number, 2^64 over the golden ratio, moves the generator's own seeds 0, 1, 2 far apart.
_SPREAD = 0x9E3779B97F4A7C15


def _is_eager_on_current_gpu(torch: Any, logits: Tensor) -> bool:
    return bool(
        not torch.compiler.is_dynamo_compiling()
        and not (torch._C._len_torch_dispatch_stack() or torch._C._is_tracing())
        and not torch._C._are_functorch_transforms_active()
        and type(logits) is torch.Tensor
        and logits.is_cuda
        and logits.get_device() == torch._C._cuda_getDevice()
        and not torch.cuda.is_current_stream_capturing()
    )


def new_seed(framework: Any, logits: Tensor) -> int | Tensor:
    """Return a number or a tensor, either of which gives each row of ``logits`` a new seed."""
    if framework.__name__ == "paddle":
        # Paddle's bounds have only 32 bits.
        low, high = framework.randint(0, 2**31 - 1, [2, *logits.shape[:-1]], dtype="int64").to(logits.place)
        return high * 2**31 + low
    if not _is_eager_on_current_gpu(framework, logits):
        # These are drawn on the device, so that each replay of a graph draws its own.
        return framework.randint(2**62, logits.shape[:-1], device=logits.device)

    # A kernel that draws seeds would double the host's time, so this moves the generator on by hand.
    generator = framework.cuda.default_generators[logits.get_device()]
    with _GENERATOR_LOCK:
        offset = generator.get_offset()
        generator.set_offset(offset + _OFFSET_STEP)
    return (generator.initial_seed() * _SPREAD + offset // _OFFSET_STEP * _MAX_ROWS) % 2**63
