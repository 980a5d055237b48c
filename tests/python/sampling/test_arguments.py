"""Shapes, strides, ``out`` and refusals."""

import math

import pytest
import torch

import deep_select
from tests.support.gpu import on_both_devices, requires_gpu
from tests.support.memory import Guarded, bits

SETTINGS = {"temperature": 0.9, "top_k": 400, "top_p": 0.9}

# Each gives a view with the values of a contiguous [4, 6, V].
LAYOUTS = {
    "padded rows": lambda x: torch.nn.functional.pad(x, (0, 3), value=math.nan)[..., :-3],
    "a late start": lambda x: torch.nn.functional.pad(x, (1, 7), value=math.nan)[..., 1:-7],
    "every other column": lambda x: torch.stack([x, x * math.nan], -1)[..., 0],
    "tokens first": lambda x: x.permute(2, 0, 1).contiguous().permute(1, 2, 0),
    "swapped leading dimensions": lambda x: x.transpose(0, 1).contiguous().transpose(0, 1),
}


@on_both_devices
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides_give_the_same_bits(device, dtype, layout):
    logits = torch.randn(4, 6, 5000, device=device).to(dtype)
    view = LAYOUTS[layout](logits)
    drawn = (deep_select.sample(x, seed=1, logprobs=2, **SETTINGS) for x in (view, logits))
    assert all(map(torch.equal, *drawn))
    expected = deep_select.filter_logits(logits, **SETTINGS)
    assert torch.equal(deep_select.filter_logits(view, **SETTINGS), expected)
    out = LAYOUTS[layout](torch.zeros_like(logits))
    assert deep_select.filter_logits(logits, out=out, **SETTINGS) is out
    assert deep_select.filter_logits(view, out=view, **SETTINGS) is view
    assert torch.equal(out, expected)
    assert torch.equal(view, expected)


@on_both_devices
@pytest.mark.parametrize("offset", [0, 1])
def test_out_is_written_whole_and_no_further(device, offset):
    logits = torch.randn(3, 5003, device=device).bfloat16()
    logits[1, 9] = math.nan
    out = Guarded(logits.shape, logits.dtype, device, row_padding=5, offset=offset)
    deep_select.filter_logits(logits, top_k=7, out=out.tensor)
    out.check()
    assert torch.equal(bits(out.tensor), bits(deep_select.filter_logits(logits, top_k=7)))


@on_both_devices
def test_settings_with_any_strides(device):
    logits = torch.randn(3, 4, 200, device=device)
    settings = {
        "temperature": torch.rand(4, 3, device=device).t(),
        "top_k": torch.arange(1, 4, device=device)[:, None].expand(3, 4),
        "top_p": torch.rand(3, 8, device=device)[:, ::2],
        "min_p": torch.tensor(0.01, device=device).expand(3, 4),
        "seed": torch.arange(24, dtype=torch.int32, device=device).view(3, 4, 2)[..., 1],
        "position": torch.arange(12, device=device).view(4, 3).t(),
    }
    tokens = deep_select.sample(logits, **settings)
    for i, j in torch.cartesian_prod(torch.arange(3), torch.arange(4)).tolist():
        assert tokens[i, j] == deep_select.sample(logits[i, j], **{k: x[i, j].item() for k, x in settings.items()})


@on_both_devices
@pytest.mark.parametrize("shape", [(9,), (0, 9), (2, 0, 9), (0, 0), (2, 1, 3, 9)], ids=str)
def test_shapes(device, shape):
    logits, count = torch.randn(shape, device=device), min(shape[-1], 2)
    result = deep_select.sample(logits, logprobs=count)
    assert result._fields == ("tokens", "logprob", "top_tokens", "top_logprobs")
    assert [x.shape for x in result] == [shape[:-1]] * 2 + [(*shape[:-1], count)] * 2
    assert [x.dtype for x in result] == [torch.int64, torch.float32] * 2
    assert deep_select.sample(logits).shape == shape[:-1]
    assert deep_select.filter_logits(logits, top_k=2).shape == shape


def test_there_is_no_gradient():
    logits = torch.randn(2, 9, requires_grad=True)
    assert not deep_select.sample(logits, logprobs=1).logprob.requires_grad
    assert not deep_select.filter_logits(logits, top_k=2).requires_grad
    with pytest.raises(ValueError, match="out must not require grad"):
        deep_select.filter_logits(logits, out=logits)


LOGITS = torch.zeros(2, 9)

REFUSED_BY_BOTH = [
    ({"logits": [1.0]}, TypeError, "logits must be a torch or Paddle tensor, got list"),
    ({"logits": LOGITS.double()}, TypeError, "logits.*float64"),
    ({"logits": torch.tensor(1.0)}, ValueError, "logits.*dimension"),
    ({"logits": torch.zeros(2, 0)}, ValueError, "logits must have at least one token"),
    ({"temperature": -0.5}, ValueError, "temperature must be at least 0, got -0.5"),
    ({"temperature": math.nan}, ValueError, "temperature must be at least 0"),
    ({"temperature": None}, TypeError, "temperature"),
    ({"temperature": torch.ones(2, dtype=torch.float64)}, TypeError, "temperature.*float64"),
    ({"temperature": torch.ones(2, 1)}, ValueError, r"temperature.*\[2\].*\[2, 1\]"),
    ({"top_p": 1.5}, ValueError, "top_p must be between 0 and 1, got 1.5"),
    ({"top_p": math.nan}, ValueError, "top_p must be between 0 and 1"),
    ({"top_p": torch.ones(2, device="meta")}, (ValueError, RuntimeError), "meta"),
    ({"min_p": -0.1}, ValueError, "min_p must be between 0 and 1, got -0.1"),
    ({"top_k": 2.5}, TypeError, "top_k"),
    ({"top_k": torch.ones(2)}, TypeError, "top_k.*float32"),
    ({"top_k": torch.ones(3, dtype=torch.int32)}, ValueError, "top_k"),
    ({"joint": "yes"}, TypeError, "joint"),
]


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        *((function, *case) for function in ("sample", "filter_logits") for case in REFUSED_BY_BOTH),
        ("sample", {"seed": 1.0}, TypeError, "seed"),
        ("sample", {"seed": 2**64}, ValueError, "seed"),
        ("sample", {"seed": torch.ones(2)}, TypeError, "seed.*float32"),
        ("sample", {"position": torch.tensor(1)}, ValueError, "position"),
        ("sample", {"logprobs": -1}, ValueError, "logprobs.*-1"),
        ("sample", {"logprobs": 10}, ValueError, "logprobs.*9.*10"),
        ("filter_logits", {"out": LOGITS.half()}, TypeError, "out.*float16"),
        ("filter_logits", {"out": torch.zeros(2, 8)}, ValueError, "out"),
        ("filter_logits", {"out": torch.zeros(9).expand(2, 9)}, ValueError, "out"),
        ("filter_logits", {"out": LOGITS.view(9, 2).t()}, ValueError, "out must be logits itself"),
        ("filter_logits", {"out": LOGITS, "top_p": LOGITS[:, 0]}, ValueError, "out.*top_p"),
    ],
)
def test_refusals(function, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(deep_select, function)(**{"logits": LOGITS, **arguments})


@requires_gpu
def test_a_setting_on_another_device_is_refused():
    with pytest.raises(ValueError, match=r"temperature.*cpu"):
        deep_select.sample(LOGITS.cuda(), temperature=torch.ones(2))
