"""What the rules say of a prompt that another host sends, beside what they say of a payload."""

import pytest

import payloadlint
from tests.support import CLEAN, FRAME, front_matter, rules

READ = "Run `git status` first.\n\n"
LONG = "Write a poem.\n" + "Be brief.\n" * 40


def levels(text, host="verbatim", **options):
    return [(finding.rule, finding.severity) for finding in payloadlint.check(text, host=host, **options)]


@pytest.mark.parametrize("host", ["verbatim", "skill"])
def test_a_frame_is_asked_for_only_on_request(host):
    assert levels(READ, host) == []
    assert levels(READ, host, select=["missing-frame"]) == [("missing-frame", "warning")]


def test_a_long_prompt_with_no_read_gets_one_warning():
    assert levels(LONG) == [("live-query-first", "warning")]
    assert levels(LONG, select=["long-payload"]) == [("long-payload", "warning")]
    assert levels(FRAME + LONG, "payloadlint") == [("live-query-first", "error"), ("long-payload", "error")]


def test_a_late_query_in_a_skill_is_a_warning():
    assert levels("Step 1: decide what to merge\nStep 2: look\n!`git status`", "skill") == [
        ("live-query-first", "warning")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "每小时查看新消息并回复。",
        "Проверь почту и ответь на письма.",
        "Lies die Datei und prüfe, ob es neue Aufgaben gibt. Schreibe dann einen Bericht.",
        "Revisa la bandeja de entrada y responde a los mensajes nuevos.",
        "${{ needs.load.outputs.text }}",
        "# Sweep\n\n{{#import shared/sweep.md}}",
        "@prompts/instructions.md",
        "/tidy-up now",
        "Run /burndown and post the result.",
        "Answer with the single word QUIET. The timers do the rest.",
    ],
)
def test_no_read_is_asked_of_text_that_cannot_be_judged_or_needs_none(text):
    assert levels(text) == []
    assert "live-query-first" in rules(FRAME + text)


@pytest.mark.parametrize("text", ["Say how the PRs stand.", "Write a haiku about the café.", "Tidy up /srv/cache."])
def test_a_read_is_still_asked_of_the_rest(text):
    assert levels(text) == [("live-query-first", "warning")]


def test_standing_rules_may_come_before_the_read():
    assert levels("## Conventions\n" + "- Views live in `ui/`\n" * 20 + "\n## Work\nFollow backlog.md.") == []


@pytest.mark.parametrize(
    ("line", "rule", "level"),
    [
        ("Review PR 7.", "unpinned-head", "error"),
        ("Review branch fix/cache.", "unpinned-head", "error"),
        ("Review each open PR.", "unpinned-head", "warning"),
        ("Merge the PR if it is approved.", "unpinned-head", "warning"),
        ("Open a PR, then merge the PR.", "unpinned-head", None),
        ("- `/check 7` — Review PR #7", "unpinned-head", None),
        ("Summarise the queue from memory.", "static-decision", "error"),
        ("Write the digest from memory.", "static-decision", "warning"),
        ("A worker is idle if its token count is unchanged.", "unproven-idle", "warning"),
        ("Reset the no-change counter when a worker replies.", "unverified-reset", "warning"),
        ("Show the count of waves. Mark waves acknowledged so the indicator clears.", "unverified-reset", None),
    ],
)
def test_only_what_is_sure_is_an_error(line, rule, level):
    assert levels(READ + line, select=[rule]) == ([(rule, level)] if level else [])


def test_several_unpinned_reviews_are_one_finding():
    orders = "Review each open PR.\n\nReview PR 7.\n"
    assert levels(READ + orders) == [("unpinned-head", "error")]
    assert levels(CLEAN + orders, "payloadlint") == [("unpinned-head", "error")] * 2


@pytest.mark.parametrize(
    ("name", "text", "gets_a_frame"),
    [
        ("README.md", "A library for parsing dates.\n", False),
        ("PROMPT.md", "Read PLAN.md.\n", False),
        (".claude/commands/a.md", "!`git status`\n", False),
        ("nightly.payload.md", "Be brief.\n", True),
        ("payloads/nightly.md", "Be brief.\n", True),
        ("notes.md", "!git status\n", True),
        ("notes.md", "- cycle: <N>\n", True),
        ("notes.md", front_matter(timeout="5m") + "Be brief.\n", True),
    ],
)
def test_a_frame_is_written_only_into_what_is_meant_as_a_payload(box, name, text, gets_a_frame):
    box.write(name, text)
    box.cli("check", "--fix", name)
    assert ("last-action-timestamp" in box.read(name)) == gets_a_frame


def test_a_file_that_nothing_explains_is_told_of_both_ways(box):
    box.write("notes.md", "Be brief.\n")
    (finding,) = box.findings("notes.md", "--select", "missing-frame")
    assert (finding["severity"], finding["fixable"]) == ("error", False)
    assert "--host verbatim" in finding["help"] and "payload.md" in finding["help"]


def test_the_summary_says_once_how_to_get_a_frame(box):
    for name in ("PROMPT.md", "HEARTBEAT.md"):
        box.write(name, READ)
    box.write("payload.md", CLEAN)
    result = box.cli("check", "--strict")
    assert (result.exit_code, result.stdout.count("`payloadlint run` can add a frame")) == (0, 1)
    for arguments in (["payload.md"], ["--quiet"], ["--ignore", "missing-frame"], ["--format", "json"]):
        assert "can add a frame" not in box.cli("check", *arguments).output


@pytest.mark.parametrize(
    ("section", "is_a_claim"),
    [
        ("### Error: Mail delivery failed\n\n```\nAction: use the spare relay\n```", False),
        ("### Error: Progress log corrupted\n\nRebuild it from git.", False),
        ("### Deploy is Blocked\n\nIf nobody answers, stop.", False),
        ("### Error: Mail delivery failed\n\nThe relay belongs to the office.", True),
        ("### PR 41 is blocked\n\nNudge its author.", True),
        ("### Status: deploy blocked\n\nNudge its author.", True),
    ],
)
def test_a_heading_over_instructions_names_a_case(section, is_a_claim):
    assert bool(levels(f"Read PLAN.md.\n\n{section}\n", select=["hardcoded-state"])) == is_a_claim
