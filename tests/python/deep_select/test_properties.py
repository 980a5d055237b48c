"""Random combinations of everything, against the oracle. The examples are the same on every run."""

import math

import pytest
import torch
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from deep_select import _variants
from tests.python.deep_select.distributions import DISTRIBUTIONS, draw, embed
from tests.python.deep_select.oracle import DTYPES, ORDERS, Call, Rows, check_calls
from tests.support.gpu import requires_gpu
from tests.support.memory import Guarded, bits

INDEX_DTYPES = (torch.int64, torch.int32)


def sizes(log_limit):
    """Of every magnitude, and often next to a power of two."""
    near_power = st.builds(lambda log, step: max(0, 2**log + step), st.integers(0, log_limit), st.integers(-2, 2))
    return near_power | st.integers(0, log_limit).flatmap(lambda log: st.integers(2**log // 2, 2**log))


@st.composite
def inputs(pick, dtype, device, log_width):
    leading = pick(st.lists(st.integers(1, 4), max_size=3))
    count, width = math.prod(leading), pick(sizes(log_width))
    names = pick(st.lists(st.sampled_from(list(DISTRIBUTIONS)), min_size=1, max_size=3))
    matrix = draw([names[row % len(names)] for row in range(count)], width, dtype, device)
    if pick(st.booleans()):
        half = 2 ** (8 * dtype.itemsize - 1)
        patterns = torch.tensor(pick(st.lists(st.integers(-half, half - 1), min_size=1, max_size=6)))
        bits(matrix)[0] = patterns[torch.randint(len(patterns), (width,))].to(device)
    if pick(st.integers(0, 5)) == 5:
        matrix = matrix.t().contiguous().t()
    else:
        matrix = embed(matrix, pick(st.integers(0, 7)), width + pick(st.integers(0, 9)))
    return matrix.view(*leading, width), names


@st.composite
def calls(pick, dtype, device, log_width):
    torch.manual_seed(pick(st.integers(0, 2**16)))
    input, names = pick(inputs(dtype, device, log_width))
    *leading, width = input.shape
    k = pick(sizes(min(log_width, 13)))

    def per_row(low, high, dtypes=INDEX_DTYPES):
        if pick(st.booleans()):
            shape = leading
            if pick(st.integers(0, 3)) == 3:
                shape = [pick(st.sampled_from([size, 1])) for size in leading[pick(st.integers(0, len(leading))) :]]
            return torch.randint(low, high, shape, dtype=pick(st.sampled_from(dtypes)), device=device)
        return None

    rows = Rows(input, per_row(-2, width // 2 + 2), per_row(-2, width + width // 4 + 2), names)
    index_dtype = pick(st.sampled_from(INDEX_DTYPES))
    options = {
        **ORDERS[pick(st.sampled_from(list(ORDERS)))],
        "indices_type": index_dtype,
        "return_value": pick(st.booleans()),
        "abort_when_nan_found": False,
        "output_idx_offset": per_row(-(2**31), 2**31 - 1, [torch.int32]),
        "idx_oob_fill_value": pick(st.integers(-(2**31), 2**31 - 1)),
        "value_oob_fill_value": pick(st.floats(allow_nan=False)),
        "relative": pick(st.booleans()),
        "do_check_nan": pick(st.booleans()),
        "nan_marker": pick(st.integers(-2, 2)),
    }
    if pick(st.booleans()):
        size = pick(sizes(8)) + 1
        pages = pick(st.just(width // size + 1) | st.integers(0, width // size))
        table_rows = per_row(-2, 5, [torch.int32])
        shape = (*leading, pages) if table_rows is None else (3, pages)
        table = torch.randperm(math.prod(shape), dtype=torch.int32, device=device).view(shape)
        options |= {"page_table": table, "page_size": size, "page_table_rows": table_rows}
    buffers = []
    for name, dtype in (("output_idx", index_dtype), ("output_raw_idx", pick(st.sampled_from(INDEX_DTYPES)))):
        if pick(st.booleans()):
            padding, offset = pick(st.integers(0, 3)), pick(st.integers(0, 3))
            buffers.append(Guarded((*leading, k), dtype, device, row_padding=padding, offset=offset))
            options[name] = buffers[-1].tensor
    return Call(rows, k, **options), buffers


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("device", "log_width", "examples"),
    [("cpu", 12, 100), *(pytest.param("cuda", log_width, 150, marks=requires_gpu) for log_width in (12, 18))],
)
def test_any_call_matches_the_oracle(device, log_width, examples, dtype):
    variants = [None, *(_variants.names(_variants.gpu()) if device == "cuda" else [])]

    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        # Shrinking takes minutes on a GPU, and the message describes the call anyway.
        phases=[Phase.generate] if device == "cuda" else [Phase.generate, Phase.shrink],
    )
    @given(calls(dtype, device, log_width), st.sampled_from(variants))
    def run(case, variant):
        call, buffers = case
        ran, failures = check_calls([call], variant)
        if not ran:
            _, failures = check_calls([call])
        assert not failures, failures[0]
        for buffer in buffers:
            buffer.check()

    run()
