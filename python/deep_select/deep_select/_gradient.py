"""Links selected values to their input for autograd."""

from collections.abc import Sequence

from ._runtime.frameworks import Tensor, needs_paddle_gradient


def attach_gradient(input: Tensor, values: Tensor, columns: Tensor) -> Tensor:
    """Return ``values``, as a function of ``input[..., columns]``. Slots whose column is -1 pass no gradient."""
    if needs_paddle_gradient(input):
        return _attach_paddle_gradient(input, values, columns)
    from . import _torch_ops

    return _torch_ops.attach_gradient(input, values, columns)


def _attach_paddle_gradient(input: Tensor, values: Tensor, columns: Tensor) -> Tensor:
    import paddle

    from ._runtime import paddle_autograd

    *leading, width = input.shape

    def backward(saved: Sequence[Tensor], gradient: Tensor) -> tuple[Tensor]:
        # Column -1 wraps to a spare column, which is cut off. Paddle's CPU scatter has no 16-bit floats.
        spread = gradient.new_zeros([*leading, width + 1], dtype=paddle.float32)
        if gradient.size > 0:
            targets = saved[0].astype("int64") % (width + 1)
            spread = paddle.put_along_axis(spread, targets, gradient.astype("float32"), -1, broadcast=False)
        return (spread[..., :width].astype(gradient.dtype).contiguous(),)

    return paddle_autograd.apply(lambda _: (values, [columns]), backward, input)
