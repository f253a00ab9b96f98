"""Adds up JUnit files into one closing line:  tally.py FILE..."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main(paths: list[str]) -> None:
    counts = Counter(
        outcome(case) for path in paths for case in ElementTree.parse(path).iter("testcase"))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")


if __name__ == "__main__":
    main(sys.argv[1:])
