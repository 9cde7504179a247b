import re

import pytest

import payloadlint
from payloadlint.config import data
from tests.support import CLEAN, COUNTERS, FRAME, SKELETON, errors, front_matter, rules
from tests.tools import rules_table

# The examples of `dead-reference` need a repository, and are tried with its other tests.
RULES_OF_TEXT = [rule for rule in data.rule_names() if rule != "dead-reference"]
EXAMPLES = [
    pytest.param(rule, example, is_bad, id=f"{rule}-{number}")
    for rule in RULES_OF_TEXT
    for number, (example, is_bad) in enumerate(rules_table.page_examples(rule))
]


@pytest.mark.parametrize(("rule", "example", "fires"), EXAMPLES)
def test_the_examples_on_each_page(rule, example, fires):
    assert (rule in rules(example)) == fires


def test_each_rule_has_both_kinds_of_example():
    assert {case.values[::2] for case in EXAMPLES} == {(rule, bad) for rule in RULES_OF_TEXT for bad in (True, False)}


def test_the_table_of_rules_is_up_to_date():
    page = rules_table.PAGE.read_text("utf-8")
    assert page == rules_table.page_with_a_fresh_table(), "run `python -m tests.tools.rules_table`"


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


def test_each_pattern_on_the_page_is_an_error():
    rows = re.findall(r"(?m)^\| [A-Z].* \| (`.*`) \|$", data.rule_page("hardcoded-state"))
    examples = [example for row in rows for example in re.findall(r"`(.*?)`", row)]
    assert len(rows) == 5
    assert [example for example in examples if errors(CLEAN + example) != ["hardcoded-state"]] == []


def test_a_merge_is_pinned_only_to_a_sha_that_is_fetched():
    merge = "Merge the approved PR with `gh pr merge --match-head-commit SHA`."
    (finding,) = payloadlint.check(CLEAN + merge)
    assert (finding.rule, finding.severity) == ("unpinned-head", "warning")
    assert "no query fetches" in finding.message
    assert rules(CLEAN.replace("number,", "number,headRefOid,") + merge) == []


def test_the_word_lists_that_settings_name_are_accepted():
    released = """pr issue ci git service queue worker file task figure state weak-state event state-verb status setting
    meta lasting participle chosen faint provisioned bound used-up now habit latest be have do modal negation ban
    determiner generic pronoun person preposition conjunction relative adverb filler number condition otherwise reason
    result contrast factive checking verb criteria sample configuration range decision-column memory query-output speech
    passive vigil silence reset counter chatter proof idle hang long-operation review reviewer reviewable"""
    assert rules(front_matter(words={name: ["zorp"] for name in released.split()}) + CLEAN) == []


@pytest.mark.parametrize(
    ("name", "line", "fires"),
    [
        ("weak-state", "The gateway is zorp.", True),
        ("status", "## Notes\n- Zorp: 3 pages", True),
        ("figure", "## Notes\n- Zorp: 312", True),
        ("now", "The gateway is zorp in maintenance.", True),
        ("event", "The deploy zorp with a 502.", True),
        ("setting", "Zorp: 3 of 5", False),
        ("provisioned", "Zorp: 4", False),
        ("lasting", "The gateway is zorping.", False),
        ("meta", "The zorp is empty.", False),
        ("habit", "CI is red zorp.", False),
        ("condition", "Zorp PR 7 is red, stop.", False),
        ("criteria", "Zorp:\n- PR 7 is merged", False),
        ("sample", "Zorp: PR 7 is merged", False),
        ("decision-column", "| Job | Zorp |\n|---|---|\n| backup | failed |", False),
    ],
)
def test_a_word_acts_like_the_others_in_its_list(name, line, fires):
    word = re.search(r"(?i)zorp\w*", line)[0]
    assert ("hardcoded-state" in rules(CLEAN + line)) != fires
    assert ("hardcoded-state" in rules(front_matter(words={name: [word]}) + CLEAN + line)) == fires


def test_the_vocabulary_can_be_extended():
    claim = "The frobnicator is way sideways."
    assert rules(CLEAN + claim) == []
    assert rules(front_matter(words={"state": ["way sideways"]}) + CLEAN + claim) == ["hardcoded-state"]
