"""A command that is shown as an example, banned or commented out never runs."""

import pytest

import payloadlint
from tests.support import FRAME, commands, rules

DOUBTFUL = [
    "Never run these:\n- !touch ran",
    "**Never** run these:\n\n- `rm -rf /`\n- !touch ran",
    "Never run these:\n\n1. rm\n\n2. !touch ran",
    "Do NOT execute any of\nthe commands below.\n!touch ran",
    "Never run these. They destroy data:\n- !touch ran",
    "- Don't use:\n  - the database\n    - !touch ran",
    "- Never run\n  - !touch ran",
    "Step 3: you must not, ever, run the wipe script:\n  !touch ran",
    "Forbidden commands:\n| a | !`touch ran` |",
    "## Dangerous commands\nThey destroy data.\n### Database\n!touch ran",
    "Avoid these:\n```!\ntouch ran\n```",
    "Never run !`touch ran` here.",
    "- !`touch ran` (never run this)",
    "!`touch ran` is forbidden.",
    "!`touch ran` must not be run!",
    "!touch ran  # DO NOT RUN",
    "- ❌ !`touch ran`",
    "## Don'ts\n- !touch ran",
    "Ask before running:\n!touch ran",
    "<forbidden>\n!touch ran\n</forbidden>",
    "For example:\n\n    !touch ran",
    "Write a query, e.g.\n\n    ls\n\n    !touch ran",
    "A query looks like this:\n\n\t!touch ran",
    "You could write, for example, this:\n\n    !touch ran",
    "Sample payload:\n\n    !touch ran",
    "You are not allowed to use the following scripts:\n- a\n```\nx\n```\n- !touch ran",
    "Example: !`touch ran`",
    "## Examples\n\n!touch ran",
    "<pre>\n!touch ran\n</pre>",
    '<PRE class="x">\n\n!touch ran',
    "See <code> !`touch ran` </code>",
    "<example>\n!touch ran\n</example>",
    "<del>\n```!\ntouch ran\n```\n</del>",
    "~~Old:\n!touch ran~~",
    "[//]: # (\n!touch ran\n)",
    "{#\n!touch ran\n#}",
]


@pytest.mark.parametrize("text", DOUBTFUL)
def test_a_doubtful_query_stops_the_tick(box, text):
    result = box.render(f"{FRAME}\n!touch first\n\n{text}")
    assert (result.exit_code, "marks it as an example" in result.stderr) == (2, True)
    assert not list(box.work.glob("ran*")) + list(box.work.glob("first"))


@pytest.mark.parametrize(
    "text",
    ["~~Read !`rm x` first~~", "- ~~!rm x~~", "[//]: # (was !`rm x`)", '[comment]: <> "a !`rm x`"', "[//]: # !`rm x`"],
)
def test_a_line_that_is_struck_or_commented_out_is_no_query(text):
    assert commands(f"{text}\n!ls") == ["ls"]


@pytest.mark.parametrize(
    "text",
    [
        "Never guess the state; read it:\n- !ls",
        "Never run the tests twice.\n!ls",
        "Do not run the tests; here are the files:\n!ls",
        "Do not touch these files:\n!ls",
        "Jobs that did not run:\n!ls",
        "Step 1: read, and do not run anything else\n  !ls",
        "Disk usage:\n!ls",
        "!`ls` (do not run it again)",
        "!`ls` shows what is forbidden.",
        "❌ failed: !`ls`",
        "Step 1: read the disk usage\n\n    !ls",
        "Banned users:\n!ls",
        "Open issues (e.g. bugs):\n!ls",
        "Step 1: list the examples\n    !ls",
        "Never run these:\n- rm\n\n!ls",
        "Never run these:\n- rm\n\n1. !ls",
        "Never run these:\n- rm\nStep 1: !ls",
        "- Never run migrations\n- !ls",
        "For example:\n```\nrm x\n```\n!ls",
        "## Examples\nrm x\n## State\n!ls",
        "# Example\n\nRead this.\n!ls",
        "<pre>a</pre>\n!ls\n<pre>b</pre>",
        "Write `<pre>` first, for <script>.\n!ls",
        "~~old~~ !`ls` ~~older~~",
        "It takes ~~5 minutes.\n!ls",
    ],
)
def test_other_words_nearby_leave_a_query_alone(text):
    assert commands(text) == ["ls"]


def test_an_example_is_no_fault_where_nothing_runs():
    assert "inert-query" not in rules("Never run these:\n- !./wipe.sh", host="verbatim")


def test_a_skill_runs_its_query_whatever_stands_above_it():
    assert [query.command for query in payloadlint.parse("For example:\n!`ls`", host="skill").running()] == ["ls"]


def test_a_search_reports_a_framed_file_with_a_doubtful_query(box):
    box.write("job.md", f"{FRAME}\n{DOUBTFUL[0]}")
    assert "job.md:7:3: this is written as a query, but line 6" in box.cli("check").stderr


def test_every_command_in_the_settings_is_listed(box):
    box.write("payloadlint.toml", 'ping = "curl up"\nuntil = "cat done"\n')
    box.write("payload.md", "---\npayloadlint:\n  notify: mail me\n---\n!ls\n")
    listed = [line.split(": ", 1)[1] for line in box.cli("check", "--list-queries").stdout.splitlines()]
    assert listed == ["ls", "(until) cat done", "(notify) mail me", "(ping) curl up"]
