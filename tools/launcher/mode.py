"""Chooses between the registry's rules and the bundled ones."""

import http.client
import os
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path

from .errors import note, stop
from .paths import ROOT, cache_dir

_REGISTRY = "https://bcr.bazel.build"
_PROBE_SECONDS = 3.0
_REMEMBER_SECONDS = 24 * 3600  # A change of mode recompiles everything, so it must not follow a flaky network.


def rules_mode(registry: str = _REGISTRY) -> str:
    mode = os.environ.get("BAZEL_RULES")
    if mode:
        if mode not in ("upstream", "bundled"):
            stop(f"BAZEL_RULES is '{mode}', but must be 'upstream' or 'bundled'.")
        return mode
    memo = cache_dir() / "rules_mode"
    if not memo.exists() or time.time() - memo.stat().st_mtime > _REMEMBER_SECONDS:
        memo.write_text("upstream" if _answers(registry) else "bundled")
    if memo.read_text() == "upstream":
        return "upstream"
    note("no Bazel registry in reach; using the bundled rules (BAZEL_RULES chooses).")
    return "bundled"


def bundled_flags(workspace: Path, builds: bool) -> list[str]:
    """`builds` says whether Bazel's command runs actions. The others refuse the flags of the sandbox."""
    url = "file://" + urllib.parse.quote(str(ROOT))
    if workspace == ROOT and url == f"file://{ROOT}":
        return ["--config=bundled_rules"]
    # A module that depends on ours does not read our .bazelrc, and Bazel does not quote a path that it puts in a URL.
    lines = (ROOT / "third_party/bundled_rules/bundled.bazelrc").read_text().splitlines()
    flags = [line.split()[1] for line in lines if line.startswith("common:")]
    flags = [flag for flag in flags if builds or not flag.startswith("--sandbox_")]
    return [flag.replace("file://%workspace%", url).replace("%workspace%", str(ROOT)) for flag in flags]


def _answers(registry: str) -> bool:
    answered = threading.Event()

    def ask() -> None:
        try:
            urllib.request.urlopen(f"{registry}/bazel_registry.json", timeout=_PROBE_SECONDS).close()
        except (OSError, http.client.HTTPException):
            return
        answered.set()

    # In a thread, because urlopen's time-out does not cover the name look-up.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PROBE_SECONDS)
    return answered.is_set()
