"""Judges kernels against their budgets, and against what their grids should have made."""

from collections import Counter
from dataclasses import dataclass

from .model import Budget, DeviceCode, Instance, Kernel


@dataclass(frozen=True)
class Verdict:
    kernel: Kernel
    title: str
    fault: str | None


def fault(kernel: Kernel, budget: Budget) -> str | None:
    if kernel.empty:
        return "empty kernel: was its body removed by an architecture guard?"
    if kernel.spills > budget.spills:
        return f"spill: {kernel.spills} spill and refill instructions, budget {budget.spills}"
    if kernel.stack > budget.stack:
        cause = "" if kernel.spills else ", not a spill (an array indexed at run time, printf or assert)"
        return f"stack{cause}: {kernel.stack} bytes, budget {budget.stack}"
    if kernel.local_accesses > kernel.spills and kernel.stack == 0:
        return f"local memory use of unknown size (recursion or alloca): {kernel.local_accesses} LDL/STL instructions"
    return None


def judge_alone(code: DeviceCode, budget: Budget) -> list[Verdict]:
    return [Verdict(kernel, kernel.symbol, fault(kernel, budget)) for kernel in code.kernels]


def judge_grid(code: DeviceCode, instances: list[Instance]) -> tuple[list[Verdict], list[str]]:
    """Returns a verdict for each kernel, and the ways in which the set of kernels is not the expected one."""
    verdicts, mismatches, owned = [], [], set()
    for instance in instances:
        kernels = [kernel for kernel in code.kernels if instance.owns(kernel)]
        owned.update(kernels)
        budget = Budget(stack=instance.stack, spills=instance.spills)
        verdicts += [Verdict(kernel, f"{instance.name}: {kernel.name}", fault(kernel, budget)) for kernel in kernels]
        found, expected = sorted(kernel.name for kernel in kernels), sorted(instance.kernels)
        if found != expected:
            mismatches.append(f"{instance.name} for {instance.arch} should hold {expected}, but holds {found}")
    stray = "belongs to no row: every kernel needs Config among its template arguments (for CUB's, set cub_kernels)"
    verdicts += [Verdict(kernel, kernel.symbol, stray) for kernel in code.kernels if kernel not in owned]

    found_ptx = Counter(code.ptx_archs)
    expected_ptx = Counter(instance.arch for instance in instances if instance.ptx)
    if found_ptx != expected_ptx:
        mismatches.append(f"the PTX images should be {dict(expected_ptx)}, but are {dict(found_ptx)}")
    return verdicts, mismatches
