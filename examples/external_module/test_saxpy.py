import pytest
import torch
from saxpy import saxpy_


def test_a_compiled_call_makes_the_same_checks() -> None:
    compiled = torch.compile(saxpy_, fullgraph=True, backend="aot_eager")
    compiled(2.0, torch.empty(5, device="meta"), torch.empty(5, device="meta"))
    for function in saxpy_, compiled:
        with pytest.raises(Exception, match=r"y must have shape \[5\]"):
            function(2.0, torch.empty(5, device="meta"), torch.empty(6, device="meta"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("count", [0, 1000, 100_000])
def test_it_adds_on_the_current_stream(count: int) -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        x, y = torch.arange(2.0 * count, device="cuda")[::2], torch.ones(count, device="cuda")
        saxpy_(0.5, x, y)
        torch.compile(saxpy_, fullgraph=True)(0.5, x, y)
        assert torch.equal(y, 1 + x)
