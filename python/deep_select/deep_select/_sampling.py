"""The sampler's public functions. The operators check the arguments, so that an eager call stays cheap."""

from typing import NamedTuple, overload

from ._library import library
from ._runtime.frameworks import Tensor, framework_of
from ._seeds import new_seed

_SAMPLE = library.operator("sample")
_FILTER_LOGITS = library.operator("filter_logits")


class Sampled(NamedTuple):
    """What ``sample`` returns with ``logprobs=n``. Log-probabilities are float32, and those of the raw logits."""

    tokens: Tensor
    """int64 ``[...]``: the drawn tokens."""
    logprob: Tensor
    """``[...]``: the log-probability of each drawn token."""
    top_tokens: Tensor
    """int64 ``[..., n]``: the tokens with the highest logits, highest first."""
    top_logprobs: Tensor
    """``[..., n]``: their log-probabilities."""


@overload
def sample(
    logits: Tensor,
    *,
    temperature: float | Tensor = ...,
    top_k: int | Tensor = ...,
    top_p: float | Tensor = ...,
    min_p: float | Tensor = ...,
    joint: bool = ...,
    seed: int | Tensor | None = ...,
    position: int | Tensor = ...,
    logprobs: int,
) -> Sampled: ...
@overload
def sample(
    logits: Tensor,
    *,
    temperature: float | Tensor = ...,
    top_k: int | Tensor = ...,
    top_p: float | Tensor = ...,
    min_p: float | Tensor = ...,
    joint: bool = ...,
    seed: int | Tensor | None = ...,
    position: int | Tensor = ...,
    logprobs: None = ...,
) -> Tensor: ...
def sample(
    logits: Tensor,
    *,
    temperature: float | Tensor = 1.0,
    top_k: int | Tensor = 0,
    top_p: float | Tensor = 1.0,
    min_p: float | Tensor = 0.0,
    joint: bool = False,
    seed: int | Tensor | None = None,
    position: int | Tensor = 0,
    logprobs: int | None = None,
) -> Tensor | Sampled:
    """Draw one token from each row of ``logits``, among those that top-k, top-p and min-p keep.

    Each setting but ``joint`` and ``logprobs`` is a number, or a tensor ``[...]`` on the same device with one value for
    each row: float32 for floats, and int32 or int64 for integers. Values in a tensor are clamped into range, and NaN
    means the default. A row's token depends only on that row and its settings, whatever else is in the batch. On a GPU
    the call runs on the current stream and never waits for it. It has no gradient.

    Args:
        logits: A torch or Paddle tensor ``[..., V]`` of float32, bfloat16 or float16, with any strides. A token whose
            logit is -inf is never drawn.
        temperature: Token i has the weight ``exp((logits[i] - max) / temperature)``. Under 1e-5 it means greedy.
        top_k: Keep exactly this many tokens, by falling logit and then by rising token. It is off if 0 or less.
        top_p: Keep the shortest prefix of that order that has this share of the weight.
        min_p: Keep the tokens whose weight is at least this.
        joint: Let ``top_p`` be a share of the whole row's weight, and not of what ``top_k`` and ``min_p`` keep.
        seed: A number ``s`` gives row r the seed ``s + r``. None takes seeds from the framework's generator.
        position: The step of the request. The noise depends on the seed, the position and the token alone.
        logprobs: Also return the log-probabilities of the drawn token and of this many top tokens, from 0 to V.

    Returns:
        int64 ``[...]``, or a ``Sampled`` if ``logprobs`` is given. A row with NaN, or with only -inf, gets -1.

    Raises:
        TypeError: An argument has the wrong type or dtype.
        ValueError: An argument has a wrong value, shape or device.
        RuntimeError: The wheel cannot serve this GPU, driver or framework version.
    """
    framework = framework_of(logits, "logits")
    if seed is None:
        seed = new_seed(framework, logits)
    elif isinstance(seed, int) and 2**63 <= seed < 2**64:
        seed -= 2**64  # The operator takes these 64 bits as a signed number.

    # An operator takes each setting as a tensor or None, and a number that counts only without the tensor. A helper or
    # a loop would add a microsecond, and so would asking isinstance about plain numbers.
    tensor_type = framework.Tensor
    temperatures = top_ks = top_ps = min_ps = seeds = positions = None
    if type(temperature) is not float and isinstance(temperature, tensor_type):
        temperatures, temperature = temperature, 1.0
    if type(top_k) is not int and isinstance(top_k, tensor_type):
        top_ks, top_k = top_k, 0
    if type(top_p) is not float and isinstance(top_p, tensor_type):
        top_ps, top_p = top_p, 1.0
    if type(min_p) is not float and isinstance(min_p, tensor_type):
        min_ps, min_p = min_p, 0.0
    if type(seed) is not int and isinstance(seed, tensor_type):
        seeds, seed = seed, 0
    if type(position) is not int and isinstance(position, tensor_type):
        positions, position = position, 0
    results = _SAMPLE.detached(
        logits, temperatures, temperature, top_ks, top_k, top_ps, top_p, min_ps, min_p, joint,
        seeds, seed, positions, position, logprobs,
    )  # fmt: skip
    return results[0] if logprobs is None else Sampled(*results)


def filter_logits(
    logits: Tensor,
    *,
    temperature: float | Tensor = 1.0,
    top_k: int | Tensor = 0,
    top_p: float | Tensor = 1.0,
    min_p: float | Tensor = 0.0,
    joint: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return ``logits`` with -inf at every token that ``sample`` would not draw under the same settings.

    Kept logits keep their bits, and are not divided by the temperature. A row with NaN stays as it is. ``out`` is a
    tensor of the same shape and dtype to fill and return. It may be ``logits`` itself, but may not overlap it in any
    other way. The other arguments and the errors are those of ``sample``. There is no gradient.
    """
    tensor_type = framework_of(logits, "logits").Tensor
    temperatures = top_ks = top_ps = min_ps = None
    if type(temperature) is not float and isinstance(temperature, tensor_type):
        temperatures, temperature = temperature, 1.0
    if type(top_k) is not int and isinstance(top_k, tensor_type):
        top_ks, top_k = top_k, 0
    if type(top_p) is not float and isinstance(top_p, tensor_type):
        top_ps, top_p = top_p, 1.0
    if type(min_p) is not float and isinstance(min_p, tensor_type):
        min_ps, min_p = min_p, 0.0
    filtered = _FILTER_LOGITS.detached(
        logits, temperatures, temperature, top_ks, top_k, top_ps, top_p, min_ps, min_p, joint, out
    )
    return filtered if out is None else out
