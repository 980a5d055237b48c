"""A few launches that take every route through the kernel, which tests.gpu_suite also runs under compute-sanitizer.

Inputs and expected results are made on the CPU, so the sanitizer sees hardly any kernel but ours.
"""

import pytest
import torch

import deep_select
from tests.python.sampling.batches import ROWS
from tests.python.sampling.reference import Reference
from tests.support.gpu import requires_gpu

# Each is a kind of row, a temperature, a top_k, a top_p and a min_p.
REQUESTS = [
    ("zipf", 1.0, 0, 1.0, 0.0),
    ("zipf", 0.0, 0, 1.0, 0.0),
    ("zipf", 0.9, 50, 0.9, 0.0),
    ("zipf", 1.0, 0, 0.95, 0.0),
    ("normal", 1.0, 0, 1.0, 0.05),
    ("normal", 1.0, 0, 0.62, 0.0),
    ("normal", 1.0, 0, 0.4, 0.0),
    ("normal", 1.0, 600, 0.9, 0.0),
    ("constant", 0.0, 0, 1.0, 0.0),
    ("few_values", 1.0, 4500, 0.5, 0.0),
    ("nan", 1.0, 0, 0.9, 0.0),
]


# On a GPU with clusters, a row gets one block, a cluster, and a cluster with a second one for its top tokens.
@requires_gpu
@pytest.mark.parametrize(
    ("dtype", "width", "copies"), [(torch.float16, 4999, 4), (torch.bfloat16, 20_001, 1), (torch.float32, 6144, 1)]
)
def test_routes(dtype, width, copies):
    kinds, *columns = zip(*REQUESTS * copies, strict=True)
    logits = torch.cat([ROWS[kind]((1, width)) for kind in kinds]).to(dtype)
    settings = dict(zip(("temperature", "top_k", "top_p", "min_p"), map(torch.tensor, columns), strict=True))
    reference = Reference(logits, **settings)
    on_gpu, settings = logits.cuda(), {name: column.cuda() for name, column in settings.items()}

    result = deep_select.sample(on_gpu, seed=1, logprobs=5, **settings)
    result = deep_select.Sampled(*(x.cpu() for x in result))
    reference.check_tokens(result.tokens, 1)
    reference.check_logprobs(result, 5)
    reference.check_filtered(deep_select.filter_logits(on_gpu, out=on_gpu, **settings).cpu())
