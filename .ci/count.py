"""Usage: count.py FOLDER [FAILED_STAGE...]. Adds up the test cases of the stages' reports in the folder."""

import json
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def count_report(path: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(path).iter("testcase"):
        marks = {child.tag for child in case}
        counts["failed" if marks & {"error", "failure"} else "skipped" if "skipped" in marks else "passed"] += 1
    return counts


def count_bazel_events(path: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        if result := json.loads(line).get("testResult"):
            own: Counter[str] = Counter()
            for output in result.get("testActionOutput", []):
                if output["name"] == "test.xml":
                    own += count_report(Path(unquote(urlparse(output["uri"]).path)))
            # A crash or a time-out may leave no failed case.
            own["failed"] = max(own["failed"], int(result["status"] != "PASSED"))
            counts += own
    return counts


def main(folder: Path, failed_stages: list[str]) -> int:
    stages = {path.stem: count_report(path) for path in folder.glob("*.xml")}
    stages |= {path.stem: count_bazel_events(path) for path in folder.glob("*.events")}
    for stage in failed_stages:
        print(f"The stage '{stage}' failed.")
        # A linter or a compile is no test, but its failure must show.
        counts = stages.setdefault(stage, Counter())
        counts["failed"] = max(counts["failed"], 1)
    total = sum(stages.values(), Counter[str]())
    print(f"Skipped: {total['skipped']}")
    print(f"{total['passed']} passed, {total['failed']} failed")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
