"""Judges kernels against their budgets, and against what their grids should have made."""

from collections import Counter
from dataclasses import dataclass

from .accepted import Accepted
from .model import Budget, DeviceCode, Instance, Kernel
from .names import demangled


@dataclass(frozen=True)
class Verdict:
    kernel: Kernel
    title: str
    fault: str | None
    in_grid: bool = False


def fault(kernel: Kernel, budget: Budget, may_be_empty: bool = False) -> str | None:
    if kernel.empty and not may_be_empty:
        return "empty kernel: was its body removed by an architecture guard?"
    if kernel.spills > budget.spills:
        return f"spill: {kernel.spills} spill and refill instructions, budget {budget.spills}"
    if kernel.stack > budget.stack:
        cause = "" if kernel.spills else ", not a spill (an array indexed at run time, printf or assert)"
        return f"stack{cause}: {kernel.stack} bytes, budget {budget.stack}"
    if kernel.unsized and not budget.unsized:
        return f"local memory use of unknown size (recursion or alloca): {kernel.local_accesses} LDL/STL instructions"
    return None


def judge_alone(kernels: list[Kernel], budget: Budget, accepted: Accepted | None) -> list[Verdict]:
    """With `accepted`, the code was not written for a grid. Such code often empties a kernel on purpose."""
    if accepted is None:
        return [Verdict(kernel, demangled(kernel.symbol), fault(kernel, budget)) for kernel in kernels]
    return [Verdict(k, demangled(k.symbol), fault(k, budget | accepted.budget(k), may_be_empty=True)) for k in kernels]


def _are_as_listed(kernels: list[Kernel], instance: Instance) -> bool:
    """CUB's kernels differ from one toolkit to the next, so a row may hold more of those than it lists."""
    own = Counter(kernel.name for kernel in kernels if not instance.got_from_cub(kernel))
    return own <= Counter(instance.kernels) <= Counter(kernel.name for kernel in kernels)


def judge_grid(
    code: DeviceCode, instances: list[Instance], plain: Accepted | None = None
) -> tuple[list[Verdict], list[str]]:
    """Returns a verdict for each kernel, and the ways in which the set of kernels is not the expected one.

    `plain` is given where plain sources are linked in too. A kernel of no row is then one of theirs.
    """
    verdicts, mismatches, owned = [], [], set()
    for instance in instances:
        kernels = [kernel for kernel in code.kernels if instance.owns(kernel)]
        owned.update(kernels)
        budget = Budget(stack=instance.stack, spills=instance.spills)
        verdicts += [Verdict(k, f"{instance.name}: {k.name}", fault(k, budget), in_grid=True) for k in kernels]
        if not _are_as_listed(kernels, instance):
            found, expected = sorted(kernel.name for kernel in kernels), sorted(instance.kernels)
            mismatches.append(f"{instance.name} for {instance.arch} should hold {expected}, but holds {found}")
    others = [kernel for kernel in code.kernels if kernel not in owned]
    if plain is not None:
        return verdicts + judge_alone(others, Budget(), plain), mismatches
    stray = "belongs to no row: every kernel needs Config among its template arguments (for CUB's, set cub_kernels)"
    verdicts += [Verdict(kernel, demangled(kernel.symbol), stray, in_grid=True) for kernel in others]

    found_ptx = Counter(code.ptx_archs)
    expected_ptx = Counter(instance.arch for instance in instances if instance.ptx)
    if found_ptx != expected_ptx:
        mismatches.append(f"the PTX images should be {dict(expected_ptx)}, but are {dict(found_ptx)}")
    return verdicts, mismatches
