"""The checker's text."""

from .verdict import Verdict

_COLUMNS = ("arch", "registers", "shared", "stack", "spills", "code")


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


def failures(verdicts: list[Verdict], mismatches: list[str]) -> str:
    lines = [
        f"{v.title} for {v.kernel.arch} ({v.kernel.registers} registers, {v.kernel.stack} bytes of stack): {v.fault}"
        for v in verdicts
        if v.fault
    ]
    return "".join(f"FAILED {line}\n" for line in lines + mismatches)
