"""Slips on the command line, which in a crontab nobody is there to see."""

import pytest

from tests.support import Monitor


@pytest.mark.parametrize(
    "arguments",
    [
        "--arg 41 agent -- true",
        "--key -- agent",
        "--notify -- agent",
        "agent --force",
        "agent -p",
        "--",
        "--dry-run -- agent",
    ],
)
def test_only_what_follows_the_dashes_is_the_agent(box, arguments):
    loop = Monitor(box)
    assert box.cli("run", "payload.md", *arguments.split()).exit_code == 2
    assert (loop.calls, box.cli("status").stdout) == (0, "No loops yet.\n")


def test_the_agent_gets_every_later_word(box):
    loop = Monitor(box)
    loop.agent('echo "OUTCOME: dispatch $*"')
    assert (
        box.cli("run", "payload.md", "--", "agent", "--force", "--", "-h").stdout == "OUTCOME: dispatch --force -- -h\n"
    )


def test_a_misspelt_value_is_refused(box):
    query = "!echo 'is {{ label }}' | cat"
    result = box.render(query, "--set", "lable=ready")
    assert (result.exit_code, "did you mean `label`" in result.stderr) == (2, True)
    assert box.output(query, "--set", "label=ready", "--set", "labels=unused") == "is ready"


def test_a_syntax_error_shows_only_what_the_author_wrote(box):
    result = box.render("!git log (the latest)")
    assert (result.exit_code, "syntax error" in result.stderr, "__pl" in result.stderr) == (3, True, False)


def test_a_wrong_outcome_word_is_quoted(box):
    loop = Monitor(box)
    loop.answer("OUTCOME: dispatched it")
    result = loop.run()
    assert (result.exit_code, "it has `OUTCOME: dispatched it`" in result.stderr) == (5, True)


def test_a_crontab_line_with_four_time_fields_is_malformed(box):
    box.write("crontab", '0 9 * Jan-Mar mon,fri true\n*/5 * * * claude -p "PR 41 is blocked."\n')
    result = box.cli("check", "crontab")
    assert (result.exit_code, "crontab:2:1" in result.stderr) == (2, True)
