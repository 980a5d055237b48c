"""Paddle tensors on the CPU, against the same calls on torch tensors."""

import pytest
import torch

import deep_select
from tests.python.sampling.batches import mixed_batch
from tests.support.paddle_import import paddle


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_results(dtype):
    logits, settings = mixed_batch(["zipf"], 700, getattr(torch, dtype), "cpu")
    theirs = paddle.to_tensor(logits.float().numpy(), place="cpu").astype(dtype)
    their_settings = {name: paddle.to_tensor(column.numpy(), place="cpu") for name, column in settings.items()}
    expected = deep_select.sample(logits, seed=3, logprobs=2, **settings)
    for got, wanted in zip(deep_select.sample(theirs, seed=3, logprobs=2, **their_settings), expected, strict=True):
        assert isinstance(got, paddle.Tensor)
        assert got.tolist() == wanted.tolist()
    assert deep_select.filter_logits(theirs, out=theirs, **their_settings) is theirs
    assert theirs.astype("float32").tolist() == deep_select.filter_logits(logits, **settings).tolist()


@pytest.mark.parametrize("shape", [[100_000], [2, 3, 100_000]], ids=str)
def test_without_a_seed_the_generator_decides(shape):
    logits = paddle.zeros(shape).cpu()
    runs = []
    for _ in range(2):
        paddle.seed(5)
        runs.append([deep_select.sample(logits).tolist() for _ in range(2)])
    assert runs[0] == runs[1]
    assert runs[0][0] != runs[0][1]


def test_no_rows():
    assert deep_select.sample(paddle.zeros([0, 9]).cpu()).shape == [0]
