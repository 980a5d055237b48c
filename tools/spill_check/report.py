"""The checker's text and JSON."""

import json

from .verdict import Verdict

_COLUMNS = ("arch", "registers", "shared", "stack", "spills", "code")
_JSON_VERSION = 1


def table(verdicts: list[Verdict], ptx_archs: list[str]) -> str:
    def line(cells: list[object], title: str) -> str:
        return f"{cells[0]:<8}" + "".join(f"{cell:>10}" for cell in cells[1:]) + f"  {title}\n"

    text = line(list(_COLUMNS), "kernel")
    for verdict in verdicts:
        text += line([getattr(verdict.kernel, column) for column in _COLUMNS], verdict.title)
    text += "Sizes are in bytes. Shared memory is the static part.\n"
    if ptx_archs:
        text += f"PTX for {', '.join(sorted(set(ptx_archs)))} is not judged: the driver allocates its registers.\n"
    return text


def failures(verdicts: list[Verdict], mismatches: list[str], with_symbols: bool) -> str:
    def line(verdict: Verdict) -> str:
        kernel = verdict.kernel
        title = (
            f"{verdict.title} = {kernel.symbol}" if with_symbols and verdict.title != kernel.symbol else verdict.title
        )
        return (
            f"{title} for {kernel.arch} ({kernel.registers} registers, {kernel.stack} bytes of stack): {verdict.fault}"
        )

    return "".join(f"FAILED {text}\n" for text in [line(v) for v in verdicts if v.fault] + mismatches)


def advice(verdicts: list[Verdict], flag_prefix: str) -> str:
    """What to do about a gate that has failed."""
    if any(verdict.fault and not verdict.in_grid for verdict in verdicts):
        remedy = "record today's figures with `kernel-grid accept-spills`"
    else:
        remedy = "give its row a budget"
    return f"Mend the kernel, or {remedy}. --{flag_prefix}//:spill_gate=false builds it as it is."


def as_json(verdicts: list[Verdict], ptx_archs: list[str], mismatches: list[str]) -> str:
    fields = ("symbol", "file", *_COLUMNS)
    kernels = [{"name": v.title, **{key: getattr(v.kernel, key) for key in fields}, "fault": v.fault} for v in verdicts]
    clean = not mismatches and not any(verdict.fault for verdict in verdicts)
    return _document(clean=clean, kernels=kernels, ptx_archs=sorted(set(ptx_archs)), mismatches=mismatches)


def error_as_json(message: str) -> str:
    return _document(clean=False, error=message)


def _document(**fields: object) -> str:
    return json.dumps({"version": _JSON_VERSION, **fields}, indent=2) + "\n"
