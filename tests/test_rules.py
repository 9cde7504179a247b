import re
import shutil
import subprocess

import pytest

import payloadlint
from payloadlint.config import data
from payloadlint.lint.gh import known_fields
from tests.support import CLEAN, COUNTERS, FRAME, fence, front_matter, rules

SKELETON = f"""{FRAME}
Step 1: query with `!`
  !gh pr view <pr> -R <repo> --json mergeable,mergeStateStatus,reviewDecision
  !list_surfaces
  !find <dir> -newer <last-action-timestamp>
  !brain_search "<topic>"

Step 2: reason from that output
Step 3: dispatch, verify-and-decrement, or escalate-park
"""
REAL_GH = shutil.which("gh")


def errors(text):
    return [finding.rule for finding in payloadlint.check(text) if finding.severity == "error"]


def page_examples():
    for rule in data.rule_names():
        for heading, section in re.findall(r"(?s)## (Bad|Good)\n(.*?)(?=\n## )", data.rule_page(rule)):
            for number, (_, example) in enumerate(re.findall(r"(?sm)^(`{3,})markdown\n(.*?)^\1$", section)):
                yield pytest.param(rule, example, heading == "Bad", id=f"{rule}-{heading}-{number}")


@pytest.mark.parametrize(("rule", "example", "fires"), list(page_examples()))
def test_the_examples_on_each_page(rule, example, fires):
    assert (rule in rules(example)) == fires


def test_each_rule_has_both_kinds_of_example():
    assert {case.values[::2] for case in page_examples()} == {
        (rule, bad) for rule in data.rule_names() for bad in (True, False)
    }


@pytest.mark.parametrize(("line", "fires"), [("Webhook: OK", True), ("Backup: UP", True), ("Last log: LOG", False)])
def test_a_blank_repeats_whole_words_of_its_label(line, fires):
    assert ("hardcoded-state" in rules(CLEAN + line)) == fires


def test_the_skeleton_is_clean():
    assert rules(SKELETON) == []


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("MR !12 is blocked", "hardcoded-state"),
        ("4 PRs are waiting to merge", "hardcoded-state"),
        ("surface:3 is idle", "hardcoded-state"),
        ("no changes since last tick", "hardcoded-state"),
        ("BLOCKED REVIEW_REQUIRED", "hardcoded-state"),
        ("Since it is blocked, keep waiting", "static-decision"),
        ("Review branch fix/cache", "unpinned-head"),
    ],
)
@pytest.mark.parametrize("form", ["{}", "\n{}.", "- {}", "  {}"])
def test_errors_added_to_the_skeleton(line, rule, form):
    assert rule in errors(SKELETON + form.format(line))


@pytest.mark.parametrize(
    "form",
    [
        "Goal: {}.",
        "**Exit condition:** {}.",
        "Done when: {}.",
        "Expected outcome: {}.",
        "Example: {}.",
        "Check: {}.",
        "Case 1: {}. Stop the loop.",
        "## Done when\n- {}",
        "## Exit criteria\n\n1. {}.",
        "Halt on any of the following:\n- {}",
        "The loop ends the moment {}.",
        "By the time {}, the docs must be ready.",
        "Hopefully {} by then.",
        "Work out whether {}.",
    ],
)
@pytest.mark.parametrize("claim", ["PR 640 is merged", "worker-3 is idle"])
def test_a_claim_that_is_only_supposed_is_no_finding(form, claim):
    assert errors(f"{CLEAN}Reason: {claim}.") == ["hardcoded-state"]
    assert rules(CLEAN + form.format(claim)) == []


@pytest.mark.parametrize(
    "line",
    [
        "If the query shows REVIEW_REQUIRED, dispatch a reviewer follow-up",
        "If !gh pr view reports mergeable=MERGEABLE, dispatch merge",
        "Otherwise stay SILENT",
        "Since the API is rate limited, make at most 5 calls",
    ],
)
def test_near_misses_added_to_the_skeleton(line):
    monitor = SKELETON.replace(FRAME, FRAME + COUNTERS)
    assert errors(SKELETON + line) == errors(monitor + line) == []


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


@pytest.mark.parametrize(
    ("claim", "query"),
    [
        ("acme/web#930 has merge conflicts.", "!gh pr view 930 -R acme/web"),
        ("MR !12 is blocked.", "!glab mr view 12"),
        ("Issue #66 remains open.", "!gh issue view 66"),
        ("Working tree: dirty", "!git status"),
        ("pane:12 is stalled", "!payloadlint panes"),
        ("`out/report.csv` is still empty.", "!ls -l out/report.csv"),
        ("No new commits since the last tick.", "!git log --oneline --since=<last-action-timestamp>"),
    ],
)
def test_the_help_names_a_query_for_that_claim(claim, query):
    assert query in payloadlint.check(claim, select=["hardcoded-state"])[0].help


def test_the_vocabulary_can_be_extended():
    claim = "The frobnicator is way sideways."
    assert rules(CLEAN + claim) == []
    assert rules(front_matter(words={"state": ["way sideways"]}) + CLEAN + claim) == ["hardcoded-state"]


@pytest.mark.parametrize(
    ("command", "writes"),
    [
        ("env A=1 timeout 5 sudo -u x git -C repo push", True),
        ('echo "$(gh pr close 1)"', True),
        ("bash -c 'ls; rm x'", True),
        ("ssh host 'systemctl restart api'", True),
        ("find . -exec rm {} +", True),
        ("git log > log.txt", True),
        ("git branch -D old", True),
        ("npm run deploy", True),
        ("npm run test", False),
        ("gh api graphql -f query='mutation { x }'", True),
        ("a | b | c\nrm x 2>/dev/null", True),
        ("gh api graphql -f query='{ viewer { login } }'", False),
        ("git branch --contains HEAD; git stash list; git tag -l 'v*'", False),
        ("git push --dry-run; kubectl get pods 2>&1 >/dev/null", False),
        ('tmp=$(mktemp); ls > "$tmp"; rm "$tmp"', False),
        ("gh search prs merge --limit 5; command -v rm", False),
        ("gh pr view <pr> -R <repo>", False),
    ],
)
def test_mutating_query(command, writes):
    assert ("mutating-query" in rules(fence(command))) == writes


def test_commands_in_the_settings_are_checked_too():
    (finding,) = payloadlint.check("---\npayloadlint:\n  progress: ls; git push\n---\n" + CLEAN)
    assert (finding.rule, finding.line, finding.column) == ("mutating-query", 3, 17)


def test_an_unknown_field_gets_the_nearest_name():
    (finding,) = payloadlint.check("!gh pr view 1 --json 'url,mergable'", select=["broken-query"])
    assert (finding.column, finding.end_column, finding.help) == (27, 35, "did you mean `mergeable`?")


@pytest.mark.skipif(not REAL_GH, reason="gh is not installed")
@pytest.mark.parametrize("command", ["pr view", "pr list", "issue view", "issue list", "run list", "run view"])
def test_a_real_gh_lists_no_field_that_we_do_not_know(command):
    # A bare --json fails while its flags are read, before gh looks for a host.
    quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "GH_CONFIG_DIR": ".", "HOME": "."}
    listing = subprocess.run([REAL_GH, *command.split(), "--json"], env=quiet, capture_output=True, text=True).stderr
    fields = set(re.findall(r"(?m)^  (\w+)$", listing))
    assert fields
    assert fields <= set(known_fields(command))
