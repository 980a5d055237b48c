"""Takes the seeds of a call that was given none from the framework's generator."""

import threading
from typing import Any

from ._runtime.frameworks import Tensor

_GENERATOR_LOCK = threading.Lock()

# The offset of a CUDA generator of torch moves in steps of this size.
_OFFSET_STEP = 4


def _generator_to_advance(torch: Any, logits: Tensor) -> Any:
    """The generator of the current GPU, if ``logits`` is there and the call runs now. Otherwise None."""
    if torch.compiler.is_dynamo_compiling() or type(logits) is not torch.Tensor or not logits.is_cuda:
        return None
    native, device = torch._C, logits.get_device()
    if native._len_torch_dispatch_stack() or native._is_tracing() or native._are_functorch_transforms_active():
        return None
    if device != native._cuda_getDevice() or native._cuda_isCurrentStreamCapturing():
        return None
    return torch.cuda.default_generators[device]


def new_seed(framework: Any, logits: Tensor) -> int | Tensor:
    """Return a number or a tensor, either of which gives each row of ``logits`` a new seed."""
    if framework.__name__ == "paddle":
        # Paddle's bounds have only 32 bits.
        low, high = framework.randint(0, 2**31 - 1, [2, *logits.shape[:-1]], dtype="int64").to(logits.place)
        return high * 2**31 + low
    generator = _generator_to_advance(framework, logits)
    if generator is None:
        # These are drawn on the device, so that each replay of a graph draws its own.
        return framework.randint(2**62, logits.shape[:-1], device=logits.device)

    # A kernel that draws seeds would double the host's time, so this moves the generator on by hand.
    with _GENERATOR_LOCK:
        offset = generator.get_offset()
        generator.set_offset(offset + _OFFSET_STEP)
    # Row r gets this seed plus r, so those of two calls must lie far apart. The hash of a tuple of integers scatters
    # them over 64 bits, and is the same in every run.
    return hash((generator.initial_seed(), offset))
