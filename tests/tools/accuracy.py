"""Measure the rules on labelled cases. Every label is model-labelled; docs/accuracy.md gives the method.

The corpus has a folder for each rule and a file for each kind of case. A snippet has a `text` and says whether the rule
`fires`; it is checked after a clean payload, or alone if it names a `host`. A whole file has its `claim_lines` and
`unsure_lines`. Each case also holds the `verdict` that it gets today, right or wrong.
"""

import json
from collections import Counter

import click

import payloadlint
from tests.support import CLEAN, ROOT
from tests.tools.public_prompts import count_claims, describe_claims, read_cases

CORPUS = sorted(path for path in (ROOT / "tests/corpus").glob("*/*.jsonl") if path.parent.name != "public")


def verdict_of(case, rule):
    """For a snippet `error`, `warning` or `none`. For a whole file, each finding's severity and first and last line."""
    is_snippet = "fires" in case
    text = f"{CLEAN}{case['text']}\n" if is_snippet and "host" not in case else case["text"]
    findings = payloadlint.check(text, host=case.get("host"), select=[rule])
    if is_snippet:
        return min((finding.severity for finding in findings), default="none")
    return [[finding.severity, finding.line, finding.end_line] for finding in findings]


def pin(path):
    cases = [{**case, "verdict": verdict_of(case, path.parent.name)} for case in read_cases(path)]
    path.write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases), "utf-8")


def count_snippet(case, verdict, report):
    fired = verdict != "none"
    if fired != case["fires"]:
        report(f"{f'false {verdict}' if fired else 'missed'}: {case['text']!r}")
    if case["fires"]:
        return Counter(faults=1, caught=fired)
    return Counter(clean=1, alarms=fired, errors=verdict == "error")


def describe_snippets(count):
    return (
        f"caught {count['caught']} of {count['faults']}; "
        f"{count['alarms']} false alarms, {count['errors']} of them errors, in {count['clean']}"
    )


def measure_corpus(report):
    snippets, files = {}, Counter()
    for path in CORPUS:
        rule = path.parent.name
        for case in read_cases(path):
            verdict = verdict_of(case, rule)
            if "fires" in case:
                snippets.setdefault(rule, Counter()).update(count_snippet(case, verdict, report))
            else:
                files.update(count_claims(case["name"], case, case["text"], verdict, report))
    for rule, count in snippets.items():
        print(f"{rule:18}{describe_snippets(count)}")
    print("\nhardcoded-state on invented whole files", *describe_claims(files), sep="\n  ")


@click.command(help=__doc__)
@click.option("--pin", "pinning", is_flag=True, help="Write today's verdicts into the corpus.")
@click.option("-v", "verbose", is_flag=True, help="List each mistake.")
def main(pinning, verbose):
    if pinning:
        for path in CORPUS:
            pin(path)
    else:
        measure_corpus(print if verbose else lambda mistake: None)


if __name__ == "__main__":
    main()
