"""Writes a BUILD file."""

import json
from typing import Any

from .model import Call, Glob

_INDENT = "    "
_WIDTH = 100

# From this many Cython modules that differ only in name and source, they are written as one loop.
_LOOP_FROM = 3


class _Code(str):
    """An expression, which is written as it is."""


def _is_empty(value: Any) -> bool:
    return not (value.patterns or value.files) if isinstance(value, Glob) else not value


def _expression(value: Any, indent: str) -> str:
    if isinstance(value, Glob):
        parts = [f"glob({_expression(value.patterns, indent)})"] if value.patterns else []
        return " + ".join(parts + ([_expression(value.files, indent)] if value.files else []))
    if not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False) if type(value) is str else str(value)
    inner = indent + _INDENT
    if isinstance(value, dict):
        items = [f"{_expression(key, inner)}: {_expression(item, inner)}" for key, item in value.items()]
    else:
        items = [_expression(item, inner) for item in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    line = ", ".join(items)
    if "\n" not in line and (len(items) == 1 or len(inner + line) < _WIDTH - 20):
        return opening + line + closing
    return opening + "\n" + "".join(f"{inner}{item},\n" for item in items) + indent + closing


def _call(call: Call, indent: str = "") -> str:
    inner = indent + _INDENT
    given = {key: value for key, value in call.attributes.items() if not _is_empty(value)}
    lines = "".join(f"{inner}{key} = {_expression(value, inner)},\n" for key, value in given.items())
    return f"{indent}{call.rule}(\n{lines}{indent})"


def _rest(call: Call) -> dict[str, Any]:
    return {key: value for key, value in call.attributes.items() if key not in ("name", "src")}


def build_file(calls: list[Call]) -> str:
    """The last call is the wheel."""
    rules = ", ".join(f'"{rule}"' for rule in sorted({call.rule for call in calls}))
    blocks = [f'load("@deep_select//tools:defs.bzl", {rules})']
    *waiting, wheel = calls
    listed = list(wheel.attributes["extensions"])
    tables: list[str] = []
    while waiting:
        first = waiting[0]
        alike = [call for call in waiting if call.rule == "cython_extension" and _rest(call) == _rest(first)]
        if len(alike) < _LOOP_FROM:
            blocks.append(_call(waiting.pop(0)))
            continue
        table = f"CYTHON_MODULES{f'_{len(tables) + 1}' if tables else ''}"
        sources = {call.attributes["name"]: call.attributes["src"] for call in alike}
        body = _call(Call(first.rule, first.attributes | {"name": _Code("module"), "src": _Code("src")}), _INDENT)
        blocks += [
            f"{table} = {_expression(sources, '')}",
            f"[\n{body}\n{_INDENT}for module, src in {table}.items()\n]",
        ]
        tables.append(f"list({table})")
        listed = [label for label in listed if label[1:] not in sources]
        waiting = [call for call in waiting if call not in alike]
    extensions = _Code(" + ".join(tables + ([_expression(listed, _INDENT)] if listed else [])))
    blocks.append(_call(Call(wheel.rule, wheel.attributes | {"extensions": extensions})))
    return "\n\n".join(blocks) + "\n"
