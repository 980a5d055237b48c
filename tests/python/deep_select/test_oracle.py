"""The suite's own checks must fail when a result is wrong."""

import pytest
import torch

import deep_select
from tests.python.deep_select.oracle import Call, Rows, check_calls


def other_tie(values, indices):
    indices[0, -1] += 1


def other_zero(values, indices):
    values[0, -1] = -0.0


def write_past_the_end(values, indices):
    indices.as_strided((4,), (1,))[3] = 0


def unwritten(values, indices):
    indices.copy_(values.new_empty(1, 3, dtype=indices.dtype))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (other_tie, "1 wrong rows ['ties']"),
        (other_zero, "from slot 2"),
        (write_past_the_end, "8 bytes written outside"),
        (unwritten, "3 wrong slots"),
    ],
)
def test_a_fault_is_reported(monkeypatch, spoil, message):
    topk = deep_select.topk

    def faulty(*args, **options):
        result = topk(*args, **options)
        spoil(*result)
        return result

    call = Call(Rows(torch.tensor([[2.0, 1.0, 0.0, 0.0]]), labels=["ties"]), 3)
    assert check_calls([call]) == (1, [])
    monkeypatch.setattr(deep_select, "topk", faulty)
    (failure,) = check_calls([call])[1]
    assert message in failure
