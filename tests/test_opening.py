import pytest

import payloadlint
from tests.support import CLEAN, FRAME, errors, rules


@pytest.mark.parametrize(("length", "trips"), [(30, False), (31, True)])
def test_the_gate(length, trips):
    text = "---\nname: x\n---\n\n" + "Be brief.\n" * length + "\n\n"
    assert ("long-payload" in errors(text)) == trips


@pytest.mark.parametrize(
    ("body", "met"),
    [
        ("One.\nTwo.\nThree.\n!ls", True),
        ("One.\nTwo.\nThree.\nFour.\n!ls", False),
        ("Step 1: read\nOne.\nTwo.\nThree.\n!ls", True),
        ("One.\nTwo.\nThree.\nFour.\n\n!ls\n\nStep 1: act", True),
        ("Step 1: think\nStep 2: read\n!ls", False),
        ("1. Think\n2. !ls", False),
        ("# Title\n\n## Read\n!ls\n## Act\nGo.", True),
        ("# Title\n\n## Think\nHard.\n## Read\n!ls", False),
        ("Step 1:\nIf it is red, rerun it.\n!ls", False),
        ("Step 1: check whether it is red\n!ls", True),
        ("!date\n!echo hi\n!pwd\n!date | cut -c1-4", False),
        ('!echo "$(git status)"', True),
        ("!echo exports/*", True),
        ("Step 1: run `payloadlint render queue.payload.md` and follow it.", True),
    ],
)
def test_live_query_first(body, met):
    assert ("live-query-first" not in rules(f"{FRAME}\n{body}\n")) == met


def test_a_query_in_an_ordinary_fence_is_explained():
    (finding,) = payloadlint.check(f"{FRAME}\n```bash\n!git status\n```\n")
    assert "line 7 is inside an ordinary code fence" in finding.message


def test_one_finding_names_every_missing_field():
    (finding,) = payloadlint.check("- now: 2026-01-01\n- park-threshold: 8\n", select=["missing-frame"])
    assert all(name in finding.message for name in ("fixed time", "cycle", "last-action-timestamp", "no-push-ticks"))


def test_a_task_that_supervises_a_queue_is_warned():
    assert [(f.rule, f.severity) for f in payloadlint.check(CLEAN + "Babysit the merge queue.")] == [
        ("missing-frame", "warning")
    ]
