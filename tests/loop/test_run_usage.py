"""Slips on the command line, which in a crontab nobody is there to see."""

import os
import subprocess

import pytest

from tests.support import PROGRAM, Monitor


@pytest.mark.parametrize(
    "arguments",
    [
        "--arg 41 agent -- true",
        "--key -- agent",
        "--notify -- agent",
        "agent --force",
        "agent -p",
        "--",
        "--dry-run --every 1s -- agent",
        "--every soon -- agent",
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


def redirected(box, redirection, *arguments):
    script = f'exec "$@" {redirection}'
    return subprocess.run(
        ["sh", "-c", script, "sh", *PROGRAM, *arguments], cwd=box.work, capture_output=True, text=True
    )


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_reply_that_cannot_be_written_is_no_success_and_is_not_sent_again(box):
    loop = Monitor(box)
    done = redirected(box, "> /dev/full", "run", "payload.md", "--", "agent")
    assert (done.returncode, done.stderr.count("\n"), "reply could not be written" in done.stderr) == (2, 1, True)
    assert (box.cli("run", "payload.md", "--", "agent").exit_code, loop.calls) == (0, 1)
    assert "reply could not be written" in box.cli("log", "payload.md").stdout


def test_render_with_no_standard_output(box):
    Monitor(box)
    done = redirected(box, ">&-", "render", "payload.md")
    assert (done.returncode, done.stderr) == (2, "payloadlint: cannot print the prompt: standard output is closed\n")
