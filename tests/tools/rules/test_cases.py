import json
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["title"])
def test_starlark(case):
    if "contains" in case:
        assert case["contains"] in case["got"]
    else:
        assert case["got"] == case["equal"]
