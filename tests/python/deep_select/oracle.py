"""What a call must return, from a stable descending sort, and the comparison with what it did return."""

import math

import torch

import deep_select
from deep_select import _variants
from tests.support.memory import bits, guarded_allocations

DTYPES = [torch.bfloat16, torch.float16, torch.float32]
ORDERS = {"any": {}, "value": {"sorted": True}, "index": {"sorted_index": True}}
NAN_MARKER = 0x3F3F3F3F
_LAST = 2**63 - 1
_STALE = -12345  # replaces what an earlier variant left in a buffer


def per_row(tensor, input):
    """An argument that has or broadcasts to one element for each row, as int64 [rows, 1]."""
    if tensor.numel() != math.prod(input.shape[:-1]):
        tensor = tensor.expand(input.shape[:-1])
    return tensor.reshape(-1, 1).long()


class Rows:
    """An input with its windows, ranked once for any number of calls. ``labels`` name the rows in failures."""

    def __init__(self, input, begin=None, end=None, labels=None):
        self.input, self.begin, self.end, self.labels = input, begin, end, labels
        self.width = input.shape[-1]
        self.count = math.prod(input.shape[:-1])
        self.flat = input.detach().reshape(self.count, self.width)

        zero = torch.zeros(self.count, 1, dtype=torch.int64, device=input.device)
        self.stop = zero + self.width if end is None else per_row(end, input).clamp(0, self.width)
        self.start = zero if begin is None else per_row(begin, input).clamp(min=0).minimum(self.stop)
        columns = torch.arange(self.width, device=input.device)
        outside = (columns < self.start) | (columns >= self.stop)
        is_nan = self.flat.isnan() & ~outside
        self.has_nan = is_nan.any(-1, keepdim=True)
        # In float64 there is room for NaN above +inf and for the outside below -inf. Adding 0 turns -0 into +0.
        keys = self.flat.double().clamp(-1e300, 1e300) + 0.0
        keys = keys.masked_fill(is_nan, math.inf).masked_fill(outside, -math.inf)
        self.ranked = keys.sort(descending=True, stable=True).indices

    def within(self, covered, relative):
        """The same rows, with their windows cut to a page table of that many columns."""
        if covered >= self.width:
            return self
        return Rows(self.flat, self.start, self.stop.minimum(self.start * relative + covered))


class Call:
    """One call on some Rows. ``options`` are the keywords of ``deep_select.topk``."""

    def __init__(self, rows, k, **options):
        self.rows, self.k, self.options = rows, k, options
        device, table, relative = rows.input.device, options.get("page_table"), options.get("relative", False)
        if table is not None:
            rows = rows.within(table.shape[-1] * options["page_size"], relative)
        length = rows.stop - rows.start
        is_nan_row = rows.has_nan & (length > k) & options.get("do_check_nan", True)
        slots = torch.arange(k, device=device)
        self.live = (slots < length) & ~is_nan_row
        self.shape = (*self.rows.input.shape[:-1], k)
        self.ordered = options.get("sorted") or options.get("sorted_index")

        columns = torch.nn.functional.pad(rows.ranked[:, :k], (0, max(0, k - rows.width)))
        if options.get("sorted_index"):
            columns = columns.masked_fill(~self.live, _LAST).sort().values
        self.columns = columns = columns.masked_fill(~self.live, 0)

        fill = torch.tensor(options.get("value_oob_fill_value", -math.inf), dtype=torch.float64).to(rows.input.dtype)
        source = bits(rows.flat if rows.width else rows.flat.new_zeros(rows.count, 1))
        values = source.gather(-1, columns).masked_fill(~self.live, bits(fill).item())

        indices = raw = (columns - rows.start * relative).masked_fill(~self.live, 0)
        if table is not None and table.shape[-1]:
            table, size = table.reshape(-1, table.shape[-1]), options["page_size"]
            if options.get("page_table_rows") is not None:
                table = table[per_row(options["page_table_rows"], self.rows.input)[:, 0].clamp(0, len(table) - 1)]
            indices = table.gather(-1, raw // size).long() * size + raw % size
        if options.get("output_idx_offset") is not None:
            indices = indices + per_row(options["output_idx_offset"], self.rows.input)

        index_fill, marker = options.get("idx_oob_fill_value", 2**31 - 1), options.get("nan_marker", NAN_MARKER)
        is_marked = is_nan_row & (slots == 0) & (marker != -1)
        indices, raw = (x.masked_fill(~self.live, index_fill).masked_fill(is_marked, marker) for x in (indices, raw))
        buffer = options.get("output_idx")
        index_dtype = options.get("indices_type") or (torch.int64 if buffer is None else buffer.dtype)
        self.values, self.indices, self.raw = self._comparable(values, indices.to(index_dtype), raw)

    def run(self):
        return deep_select.topk(self.rows.input, self.k, begin=self.rows.begin, end=self.rows.end, **self.options)

    def _comparable(self, values, indices, raw):
        """Where the order is unspecified, sort the live slots by index."""
        if self.ordered:
            return values, indices, raw
        order = indices.long().masked_fill(~self.live, _LAST).sort(stable=True).indices
        return [None if each is None else each.gather(-1, order) for each in (values, indices, raw)]

    def compare(self, values, indices):
        """Return (values, indices, wrong slots), each [rows, k]. The host does not wait."""
        assert (indices.shape, indices.dtype, indices.device) == (self.shape, self.indices.dtype, self.indices.device)
        assert (values is not None) == self.options.get("return_value", True)
        if values is not None:
            assert (values.shape, values.dtype) == (self.shape, self.rows.input.dtype)
            values = bits(values.detach()).reshape(self.live.shape)
        raw = self.options.get("output_raw_idx")
        raw = None if raw is None else raw.reshape(self.live.shape)
        values, indices, raw = self._comparable(values, indices.reshape(self.live.shape), raw)
        wrong = indices != self.indices
        if raw is not None:
            wrong |= raw != self.raw
        return values, indices, wrong if values is None else wrong | (values != self.values)

    def verify(self, values, indices):
        values, indices, wrong = self.compare(values, indices)
        assert not wrong.any(), f"{self}: {self.explain(values, indices, wrong)}"

    def explain(self, values, indices, wrong):
        rows = self.rows
        bad_rows = wrong.any(-1).nonzero().flatten().tolist()
        row = bad_rows[0]
        slot = int(wrong[row].nonzero()[0])
        names = [rows.labels[each % len(rows.labels)] if rows.labels else each for each in bad_rows]
        text = (
            f"{len(bad_rows)} wrong rows {names[:8]}; the first is row {row}, window [{int(rows.start[row])}, "
            f"{int(rows.stop[row])}), with {int(wrong[row].sum())} wrong slots from slot {slot}"
            f"{'' if self.ordered else ' (after sorting by index)'}: indices {indices[row, slot : slot + 4].tolist()}, "
            f"expected {self.indices[row, slot : slot + 4].tolist()}"
        )
        if values is not None:
            text += f"; value bits {int(values[row, slot]):#x}, expected {int(self.values[row, slot]):#x}"
        return text

    def __str__(self):
        input = self.rows.input
        options = {name: "given" if torch.is_tensor(value) else value for name, value in self.options.items()}
        layout = f"strides {list(input.stride())}, {input.data_ptr() % 16} bytes past 16"
        return f"{input.dtype} {list(input.shape)} ({layout}), k {self.k}, {options}"


def check_calls(calls, variant=None, repeat=False):
    """Run the calls that ``variant`` serves into guarded outputs. Return how many ran, and a message per failure.

    With ``repeat``, each runs twice and must give the same bytes. The host waits only once, as a wait is slow while
    several test processes share a GPU.
    """
    runs, faults = [], []
    for call in calls:
        for name in ("output_idx", "output_raw_idx"):
            if call.options.get(name) is not None:
                call.options[name].fill_(_STALE)
        try:
            with _variants.forced(variant), guarded_allocations(check=False) as memory:
                result = call.run()
        except _variants.UnservedError:
            continue
        comparison = call.compare(*result)
        zero = comparison[-1].new_zeros((), dtype=torch.int64)
        changed = zero
        if repeat:
            first = result[1].clone()
            with _variants.forced(variant):
                changed = (call.run()[1] != first).sum()
        runs.append((call, comparison))
        faults += [comparison[-1].sum(), sum((each.overwritten() for each in memory.allocations), zero), changed]

    failures = []
    counts = torch.stack(faults).view(-1, 3).tolist() if runs else []
    for (call, comparison), (wrong, overwritten, changed) in zip(runs, counts, strict=True):
        prefix = f"{variant or 'default'}: {call}"
        if wrong:
            failures.append(f"{prefix}: {call.explain(*comparison) if len(failures) < 3 else 'wrong too'}")
        if overwritten:
            failures.append(f"{prefix}: {overwritten} bytes written outside the outputs or the workspace")
        if changed:
            failures.append(f"{prefix}: {changed} indices changed on a repeat")
    return len(runs), failures


def check_everywhere(calls, repeat=False):
    """Check the calls with the planner's choice and, on a GPU, with every variant that serves them."""
    variants = [None]
    if calls[0].rows.input.is_cuda:
        variants += _variants.names(_variants.gpu())
    report = []
    for variant in variants:
        try:
            _, failures = check_calls(calls, variant, repeat)
        except RuntimeError as error:
            earlier = "\n".join(report[:12])
            raise AssertionError(f"{variant or 'default'} raised on {calls[0]} or a later call\n{earlier}") from error
        report += failures[:2] + ([f"... {len(failures)} failures of {variant}"] if len(failures) > 2 else [])
    assert not report, "\n".join(report[:24])


def check(input, k, begin=None, end=None, **options):
    """Check one call, with every variant that serves it."""
    check_everywhere([Call(Rows(input, begin, end), k, **options)])
