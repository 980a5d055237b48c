"""One shape to time: its inputs, our call on them, and the check of anyone's result."""

import dataclasses
import functools
import math
from collections.abc import Callable

import torch

import deep_select
from benchmarks.common.timing import Call, calls_per_graph

Result = tuple[torch.Tensor | None, torch.Tensor]
Select = Callable[[torch.Tensor], Result]

# Each turns rows of normal noise into its own kind.
DISTRIBUTIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "normal": lambda x: x,
    "ascending": lambda x: x.sort().values,
    "descending": lambda x: x.sort(descending=True).values,
    "constant": torch.ones_like,
    "narrow": lambda x: 1 + x * (1e-3 if x.dtype is torch.float32 else 1e-2),
    "sparse": lambda x: x.masked_fill(torch.rand(x.shape, device=x.device) > 30 / x.shape[-1], -math.inf),
}


@dataclasses.dataclass(frozen=True)
class Case:
    """A sorted case returns new values and int64 indices, as for a sampler. The others fill given int32 indices."""

    dtype: str
    rows: int
    width: int
    k: int
    mode: str = "unsorted"  # or "sorted", or "ragged": unsorted, with lengths spread log-uniformly from 4096 up
    distribution: str = "normal"

    @property
    def input_bytes(self) -> int:
        return self.rows * self.width * int(getattr(torch, self.dtype).itemsize)

    def __str__(self) -> str:
        return f"{self.dtype} {self.rows} x {self.width}, k {self.k}, {self.mode}, {self.distribution}"


@functools.lru_cache(maxsize=1)
def _draw(dtype: str, copies: int, rows: int, width: int, distribution: str) -> torch.Tensor:
    generator = torch.Generator("cuda").manual_seed(0)
    inputs = torch.empty(copies, rows, width, dtype=getattr(torch, dtype), device="cuda")
    for piece in inputs.view(-1, width).split(max(1, 2**26 // width)):
        piece.copy_(DISTRIBUTIONS[distribution](piece.normal_(generator=generator)))
    return inputs


class Workload:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.inputs = _draw(case.dtype, calls_per_graph(case.input_bytes), case.rows, case.width, case.distribution)
        self.indices = torch.empty(case.rows, case.k, dtype=torch.int32, device="cuda")
        lengths = torch.full((case.rows,), case.width)
        if case.mode == "ragged":
            shortest = min(max(4096, case.k), case.width)
            shares = torch.rand(case.rows, generator=torch.Generator().manual_seed(0))
            lengths = shortest * (case.width / shortest) ** shares
        self.lengths = lengths.int().cuda()
        self.end = self.lengths if case.mode == "ragged" else None
        self.bytes_read = int(lengths.long().sum()) * self.inputs.element_size()
        self.bytes_written = case.rows * case.k * (8 + self.inputs.element_size() if case.mode == "sorted" else 4)

    def ours(self, input: torch.Tensor) -> Result:
        if self.case.mode == "sorted":
            return deep_select.topk(input, self.case.k, sorted=True)
        return deep_select.topk(input, self.case.k, end=self.end, output_idx=self.indices, return_value=False)

    def calls(self, select: Callable[[torch.Tensor], object]) -> list[Call]:
        return [functools.partial(select, input) for input in self.inputs]

    @functools.cached_property
    def _checked_rows(self) -> torch.Tensor:
        return torch.linspace(0, self.case.rows - 1, min(self.case.rows, 64), device="cuda").long()

    def _best_values(self, k: int) -> torch.Tensor:
        rows = self._checked_rows
        outside = torch.arange(self.case.width, device="cuda") >= self.lengths[rows, None]
        return self.inputs[0][rows].masked_fill(outside, -math.inf).topk(k).values

    def is_correct(self, select: Select) -> bool:
        """Whether up to 64 spread rows get their k or more best values, at distinct columns, by any tie rule."""
        rows = self._checked_rows
        self.indices.fill_(-1)
        values, indices = select(self.inputs[0])
        indices = indices[rows].long()
        if indices.shape[-1] < self.case.k:
            return False
        chosen = self.inputs[0][rows[:, None], indices.clamp(0, self.case.width - 1)]
        ranked = chosen if self.case.mode == "sorted" else chosen.sort(descending=True).values
        right = (ranked == self._best_values(indices.shape[-1])) & (indices >= 0) & (indices < self.lengths[rows, None])
        if values is not None:
            right &= values[rows] == chosen
        return bool(right.all() & (indices.sort().values.diff() > 0).all())
