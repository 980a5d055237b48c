import torch

from . import _C  # noqa: F401 (Loading it registers the operator.)

count = torch.ops.stable_op.count
