import json
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
ROW = {"name": "grid.row", "arch": "sm_90a", "namespace": "row_sm_90a", "kernels": ["owned"]}
ROW |= {"ptx": False, "stack": 0, "spills": 0}
PLAIN = {"plain": True, "name": "//a:sources"}


def run(*arguments):
    return subprocess.run(["tools/spill_check/spill_check", *arguments], capture_output=True, text=True)


def check(*arguments):
    result = run(*arguments)
    assert "Traceback" not in result.stderr, result.stderr
    return result.returncode, result.stdout + result.stderr


def expecting(tmp_path, *entries):
    (tmp_path / "expect.json").write_text(json.dumps(entries))
    return f"--expect={tmp_path / 'expect.json'}"
