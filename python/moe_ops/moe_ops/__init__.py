"""The operators around the expert products of FP8 mixture-of-experts training, for torch and Paddle tensors.

Results belong to the framework of the arguments. SwiGLU and the quantizers run on the CPU too; the rest need a GPU.
"Float" means float32, bfloat16 or float16, and "FP8" float8_e4m3fn.
"""

from ._build_info import VERSION as __version__
from ._quantize import (
    fuse_stack_fp8_quant,
    fuse_stack_transpose_fp8_quant,
    fuse_transpose_split_fp8_quant,
    fuse_weighted_swiglu_fp8_quant,
    quantize_fp8,
)
from ._rotary import fused_apply_rotary_pos_emb_vision
from ._router import count_cumsum, filter_scores, filter_scores_grad, router_metadata
from ._swiglu import fused_swiglu_bwd, fused_swiglu_scale, fused_swiglu_scale_bwd
from ._unzip import tokens_unzip_gather, tokens_unzip_slice, tokens_unzip_stable
from ._zip import (
    merge_subbatch_cast,
    tokens_zip_prob,
    tokens_zip_prob_seq_subbatch,
    tokens_zip_unique_add,
    tokens_zip_unique_add_subbatch,
)

__all__ = [
    "__version__",
    "count_cumsum",
    "filter_scores",
    "filter_scores_grad",
    "fuse_stack_fp8_quant",
    "fuse_stack_transpose_fp8_quant",
    "fuse_transpose_split_fp8_quant",
    "fuse_weighted_swiglu_fp8_quant",
    "fused_apply_rotary_pos_emb_vision",
    "fused_swiglu_bwd",
    "fused_swiglu_scale",
    "fused_swiglu_scale_bwd",
    "merge_subbatch_cast",
    "quantize_fp8",
    "router_metadata",
    "tokens_unzip_gather",
    "tokens_unzip_slice",
    "tokens_unzip_stable",
    "tokens_zip_prob",
    "tokens_zip_prob_seq_subbatch",
    "tokens_zip_unique_add",
    "tokens_zip_unique_add_subbatch",
]
