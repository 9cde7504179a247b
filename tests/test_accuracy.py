"""The corpus shows what a change moves. The rules were tuned on it, so it says nothing of unseen text."""

import json
import subprocess

import pytest
from click.testing import CliRunner

from tests.tools import public_prompts
from tests.tools.accuracy import CORPUS, read_cases, verdict_of


@pytest.mark.parametrize("path", CORPUS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_each_case_keeps_its_verdict(path):
    moved = [
        f"{case.get('name') or case['text']!r}: {case['verdict']} -> {verdict}"
        for case in read_cases(path)
        if (verdict := verdict_of(case, path.parent.name)) != case["verdict"]
    ]
    assert not moved, "\n".join([*moved, "If that is meant, run `python -m tests.tools.accuracy --pin`."])


@pytest.mark.parametrize("rule", sorted({path.parent.name for path in CORPUS}))
def test_the_pinned_verdicts_meet_the_aims(rule):
    snippets = [case for path in CORPUS if path.parent.name == rule for case in read_cases(path) if "fires" in case]
    faults = [case["verdict"] for case in snippets if case["fires"]]
    clean = [case["verdict"] for case in snippets if not case["fires"]]
    assert faults.count("none") <= 0.1 * len(faults)
    assert clean.count("none") >= 0.96 * len(clean)


def test_labelled_prompts_are_measured_from_a_clone(tmp_path):
    clone = tmp_path / "clones/acme+app"
    subprocess.run(["git", "init", "-q", clone], check=True)
    text = "Run `git status` first.\n\nPR 41 is blocked.\n\nThe kettle has opinions.\n\nCI is red.\n"
    git = ["git", "-C", clone, "hash-object", "-w", "--stdin"]
    blob = subprocess.run(git, input=text, text=True, capture_output=True, check=True).stdout.strip()
    label = {"repo": "acme/app", "path": "HEARTBEAT.md", "blob": blob, "language": "en", "doubtful": False}
    label |= {"claim_lines": [3, 5], "unsure_lines": [], "opens_live": True, "unpinned_review": None}
    labels = tmp_path / "labels.jsonl"
    labels.write_text(f"{json.dumps(label)}\n{json.dumps({**label, 'repo': 'acme/gone'})}\n")
    arguments = ["--clones", str(clone.parent), str(labels)]
    printed = CliRunner().invoke(public_prompts.main, arguments).output
    for figure in ("read: 1 of 2", "caught: 1 of 1", "on average: 50%", "15,000 lines: 1875.0 (1 in 8)"):
        assert figure in printed
    for figure in ("error on a claim: 1 of 1", "such an error: 0 of 0", "blocks: 0 of 0", "at all: 0 of 0"):
        assert figure in printed
    assert "kettle" not in printed
    assert "missed: acme/app:HEARTBEAT.md:5" in CliRunner().invoke(public_prompts.main, ["-v", *arguments]).output
