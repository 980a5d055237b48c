"""Writes compile_commands.json for editors, from Bazel's own actions. It compiles nothing."""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

WORKSPACE = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
MODULE = Path(__file__).resolve().parents[2]  # It is the workspace, or a module that the workspace depends on.
OUTPUT_BASE = next(folder for folder in Path(__file__).absolute().parents if folder.name == "execroot").parent


def bazel(*arguments: str) -> str:
    command = [sys.executable, str(MODULE / "tools/bazel"), f"--output_base={OUTPUT_BASE}", *arguments]
    result = subprocess.run(command, cwd=WORKSPACE, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(result.returncode)
    return result.stdout


def anchored(argument: str) -> str:
    """Points at Bazel's folders by their lasting paths. The links in the execution root change with every build."""
    argument = re.sub(r"^(-I|-isystem|-iquote|)external/", rf"\1{OUTPUT_BASE}/external/", argument)
    return re.sub(r"^(-I|-isystem|-iquote|)bazel-out/", rf"\1{OUTPUT_BASE}/execroot/_main/bazel-out/", argument)


def entry(action: dict[str, Any]) -> dict[str, Any]:
    arguments = [anchored(argument) for argument in action["arguments"]]
    return {"directory": str(WORKSPACE), "file": arguments[arguments.index("-c") + 1], "arguments": arguments}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to Bazel.")
    parser.add_argument("targets", nargs="*", default=["//:wheels" if WORKSPACE.resolve() == MODULE else "//..."])
    options, flags = parser.parse_known_args()
    query = f"mnemonic('CppCompile|CudaCompile|FileWrite|Genrule', deps({' + '.join(options.targets)}))"
    graph = json.loads(bazel("aquery", "--output=jsonproto", "--include_artifacts=false", *flags, query))

    # Editors need the generated sources and headers on disk.
    kinds = {kind["id"]: kind["name"] for kind in graph.get("ruleClasses", [])}
    own = [target for target in graph.get("targets", []) if target["label"].startswith("//")]
    generators = [target["label"] for target in own if kinds[target["ruleClassId"]] in ("genrule", "text_file")]
    if generators:
        bazel("build", *flags, *generators)

    entries = [entry(action) for action in graph.get("actions", []) if action["mnemonic"].endswith("Compile")]
    by_file = {entry["file"]: entry for entry in entries if not entry["file"].endswith(".table.cc")}
    (WORKSPACE / "compile_commands.json").write_text(json.dumps(list(by_file.values()), indent=1))
    print(f"Wrote {len(by_file)} commands to {WORKSPACE / 'compile_commands.json'}")


if __name__ == "__main__":
    main()
