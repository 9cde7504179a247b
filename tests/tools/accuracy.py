"""Score the prose and query rules on labelled cases. Every label in tests/corpus is model-labelled.

python -m tests.tools.accuracy [-v] [FILE.jsonl...]

A case is a snippet (`rule`, `fires`, `text`), which is checked after a clean payload, or a whole file (`text`,
`claim_lines`, `unsure_lines`), which is checked for `hardcoded-state`. `-v` lists each mistake.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import payloadlint
from tests.support import CLEAN, ROOT

CORPUS = sorted((ROOT / "tests/corpus").glob("*.jsonl"))


def read_cases(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line]


def score_snippet(case, report):
    levels = {finding.severity for finding in payloadlint.check(f"{CLEAN}{case['text']}\n", select=[case["rule"]])}
    if bool(levels) != case["fires"]:
        report(f"{f'false {min(levels)}' if levels else 'missed'}: {case['rule']} {case['text']!r}")
    if case["fires"]:
        return Counter(faults=1, caught=bool(levels))
    return Counter(clean=1, alarms=bool(levels), errors="error" in levels)


def score_file(case, report):
    lines, claims = case["text"].split("\n"), set(case["claim_lines"])
    tally, found = Counter(faults=len(claims), clean=len(lines)), set()
    for finding in payloadlint.check(case["text"], select=["hardcoded-state"]):
        span = set(range(finding.line, finding.end_line + 1))
        found |= span
        if span.isdisjoint([*claims, *case["unsure_lines"]]):
            tally.update(alarms=1, errors=finding.severity == "error")
            report(f"false {finding.severity}: {case['name']}:{finding.line} {lines[finding.line - 1]!r}")
    for number in sorted(claims - found):
        report(f"missed: {case['name']}:{number} {lines[number - 1]!r}")
    return tally + Counter(caught=len(claims & found))


def score(paths, report=lambda mistake: None):
    """`alarms` and `errors` are out of `clean`: the snippets that should not fire, or all the lines of the files."""
    cases = (case for path in paths for case in read_cases(path))
    return sum(((score_snippet if "fires" in case else score_file)(case, report) for case in cases), Counter())


if __name__ == "__main__":
    for path in [argument for argument in sys.argv[1:] if argument != "-v"] or CORPUS:
        tally = score([path], print) if "-v" in sys.argv else score([path])
        print(
            f"{Path(path).stem:10} caught {tally['caught']} of {tally['faults']}; "
            f"{tally['alarms']} false alarms, {tally['errors']} of them errors, in {tally['clean']}"
        )
