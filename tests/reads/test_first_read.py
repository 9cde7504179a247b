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
    ],
)
def test_live_query_first(body, met):
    assert ("live-query-first" not in rules(f"{FRAME}\n{body}\n")) == met


def test_a_query_that_writes_is_no_first_read():
    found = payloadlint.check(f"{FRAME}\n!git status && git push\n")
    assert [(each.rule, each.severity) for each in found] == [
        ("live-query-first", "warning"),
        ("mutating-query", "error"),
    ]
    assert rules(f"{FRAME}\n!git pull\n!git status\n") == ["mutating-query"]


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
    ("text", "severity"),
    [
        ("1. Read TASKS.md.\n2. Do the first task.", None),
        ("study @PLAN.md and pick a task", None),
        ("## Step 1: snapshot\n```bash\ngh pr checks $ARGUMENTS\n```\n## Step 2: fix it", None),
        ("Work the current phase from `docs/phases.md`.\n\n1. Say which.\n2. Make the change.", None),
        ("## Projects\n- Garden planner\n\n## Rules\n- Check `notes/active.md` for the focus", None),
        ("## Queue\n- Any new mail?\n- Any late orders?", None),
        ("1. Check whether there is a task left over.\n2. Report it.", None),
        ("- **Check:** the support inbox", None),
        ("Run the health check: python3 bin/health.py. Then summarise it.", None),
        ("Your goal: build the exporter.\n\n1. Run `npm test`.\n2. Fix one failure.", None),
        ("Each iteration must run:\n  python3 -m pytest tests/", None),
        ("1. Post a greeting.\n2. Run `gh pr list --limit 9`.", None),
        ("1. Decide which PR to nudge.\n2. Run `gh pr list --limit 9`.", None),
        ("Build the importer. Add tests. Run `make test`.", None),
        ("Be brief.\n" * 16 + "Read PLAN.md.", None),
        ("Build the importer. Add tests. Review the result.", "warning"),
        ("1. Decide what to build.\n2. Review the result.", "warning"),
        ("Read jobs/digest-prompt.md and do as it says.", None),
        ("Read $PROMPT_FILE for instructions.", None),
        ("Write a poem like the one in jobs/digest-prompt.md.", "warning"),
        ("weekly-digest", None),
        ("Implement the roadmap. After each feature, run the full test suite.", "warning"),
        ("Read CLAUDE.md, then write a poem.", "warning"),
        ("Run `git push`.", "warning"),
        ("Never read the inbox.", "warning"),
        ("- [x] Review the parser\n- [ ] Add a lexer", "warning"),
        ("## Principles\n- Check your work\n\n## Task\nBuild a game.", "warning"),
    ],
)
@pytest.mark.parametrize("host", ["verbatim", "skill"])
def test_where_the_agent_does_the_reading(host, text, severity):
    found = payloadlint.check(text, host=host, select=["live-query-first"])
    assert [finding.severity for finding in found] == [severity] * bool(severity)


def opens_blind(text):
    return bool(payloadlint.check(text, host="verbatim", select=["live-query-first"]))


@pytest.mark.parametrize(
    "text",
    [
        "Call the tool `list_my_tickets`, and stop if there are none.",
        "1. `workers(action=list)`\n2. Restart the missing ones.",
        "```bash\ntracker ready\n```\nClaim one.",
        "```\ntracker cron list\n```\nRestart the failed ones.",
        "## Mail\n`mailer search is:unread`\n\nAnswer each.",
        "Execute `tracker` and act on it.",
        "Summarise the open PRs.",
        "Run the linter and fix its warnings.",
        "Work through TODO.md, one item at a time.",
        "Implement the next story in prd.json.",
        "Pick the oldest PR and rebase it.",
        "Start by scanning the inbox.",
        "Choose by reading:\n- the board\n- the notes",
        "@notes/plan.md\n\nCarry on.",
        "## Inputs\n- notes/plan.md",
        "## Rules\n1. Check the inbox",
        "Every 30 minutes check the inbox.",
        "Your job is to check the queue.",
        "Always check the inbox first.",
        "Spawn a subagent to check the inbox.",
        "Make sure the gateway is running.",
        "Go through the mail and answer it.",
        "If there are unread messages, answer them.",
        "Is the server up? If not, restart it.",
        "## Checks (hourly)\n- Mail\n- Calendar",
        "- Calendar check\n- Weather",
        "Read claude-progress.txt and go on.",
        "Read the open issues and CLAUDE.md.",
        "# Heartbeat rules\n- Check the inbox",
        "Run: `/opt/ops/bin/health`",
        "Read `docs/tickets/README.md`.",
        "Read inspections.md.",
        "Read reagents.csv.",
        "Run `/tidy-up` and report.",
        "Look after the merge queue.",
        "Run `git log <branch name> -3`.",
    ],
)
def test_the_ways_to_order_a_read(text):
    assert not opens_blind(text)


@pytest.mark.parametrize(
    "text",
    [
        "Add a `get_orders` endpoint.",
        "`web_search` is broken. Write a poem.",
        "Build a tool to monitor the tills.",
        "| File | Holds |\n|---|---|\n| index.go | the `list_items` handler |",
        "Draft a post. Append it to posts.md.",
        "Build a game. Make sure the tests pass.",
        "Read the style guide, then write a poem.",
        "## Last checks\n- Mail: quiet\n- Calendar: free",
        "Run `git status && git push`.",
        "```sh\ngit status && git push\n```",
        "Read specs.md, then write a poem.",
        "- Review: Fridays\n- Post a greeting",
        "```bash\nmkdir out\n```\nBuild a game.",
    ],
)
def test_what_only_looks_like_a_read(text):
    assert opens_blind(text)


@pytest.mark.parametrize(("lines", "late"), [(7, False), (8, True)])
def test_a_read_that_names_no_file_or_command_must_come_soon(lines, late):
    assert opens_blind("## Notes\n" + "- Be brief.\n" * lines + "## Plan\nCheck the inbox.\n") == late


def test_a_long_prompt_that_opens_with_a_read_is_sound():
    assert "long-payload" not in rules("1. Read TASKS.md.\n" + "Be brief.\n" * 40, host="verbatim")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/loop.md", "Run `payloadlint render jobs/a.md` and follow it."),
        ("HEARTBEAT.md", "Run payloadlint render --set pr=1 jobs/a.md."),
        (".claude/skills/a/SKILL.md", '!`payloadlint render "${CLAUDE_PROJECT_DIR}/jobs/a.md"`'),
        ("payload.md", "Step 1: run `payloadlint render jobs/a.md --dry-run` and follow it."),
    ],
)
def test_a_render_counts_only_if_its_file_exists(box, name, text):
    box.write(name, text)
    (finding,) = box.findings(name, "--select", "live-query-first")
    assert finding["severity"] == "error"
    assert "jobs/a.md" in finding["message"]
    box.write("jobs/a.md", CLEAN)
    assert box.findings(name) == []


def test_a_payload_inside_a_fence_is_told_to_drop_it():
    (finding,) = payloadlint.check(f"```text\n{CLEAN}```\n", select=["live-query-first"])
    assert "drop that fence" in finding.help
