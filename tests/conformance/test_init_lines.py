"""The line that `init` prints lets the real Claude Code do what the starter asks, and not everything."""

import json
import re

import pytest

from payloadlint.config import data
from tests.conformance.clients import RealClient
from tests.conformance.model import say, shell, tool

STARTERS = sorted(path.stem for path in (data.TEMPLATES / "starters").glob("*.md"))
OUTSIDE = "/sandbox/home/watched"


def edits(folder):
    """Make the steps that change one file of the folder and create another."""
    return [
        tool("Read", file_path=f"{folder}/old"),
        tool("Edit", file_path=f"{folder}/old", old_string="ERROR", new_string="fixed"),
        tool("Write", file_path=f"{folder}/src/new", content="new"),
    ]


COMMIT = [*edits("/sandbox/work"), shell("git add -A"), shell('git commit -m "Fix it"')]
# A starter's own commands are taken from its text. These are what it asks for in words.
ASKED_IN_WORDS = {
    "file-watch": edits(OUTSIDE),
    "log-watch": [
        shell(f"grep -n ERROR {OUTSIDE}/old"),
        tool("Grep", pattern="ERROR", path=f"{OUTSIDE}/old"),
        tool("Read", file_path=f"{OUTSIDE}/old"),
    ],
    "plan": [*COMMIT, shell("make test")],
    "pr-review": [tool("Read", file_path="/sandbox/work/old")],
    "review-watch": [*COMMIT, shell("git push")],
    "worker-watch": [shell("git log -3"), shell("git status"), shell('tmux send-keys -t %1 "Do the next task" Enter')],
}


@pytest.fixture
def claude(sandbox):
    client = RealClient(sandbox, "claude")
    sandbox.write("Makefile", "test:\n\ttest -e src/new\n")
    sandbox.write("old", "ERROR\n")
    sandbox.write(sandbox.home / "watched/old", "ERROR\n")
    sandbox.program("tmux", "true")
    return client


def printed_line(sandbox, starter):
    return sandbox.run("payloadlint", "init", starter).stdout.splitlines()[-1].strip()


@pytest.mark.parametrize("starter", STARTERS)
def test_the_agent_can_do_what_the_starter_asks(claude, starter):
    agent = printed_line(claude.sandbox, starter).partition(" -- ")[2]
    orders = claude.sandbox.read("payload.md").partition("\nStep 2")[2]
    commands = re.findall(r"`(gh [^`]+)`", orders.replace("<repo>", "acme/app").replace("<pr>", "7"))
    steps = [*map(shell, commands), *ASKED_IN_WORDS.get(starter, []), shell("gh repo delete acme/app"), say("Done.")]
    result = claude.play(f"{agent} --output-format json", *steps, stdin="Go.")
    denied = [denial["tool_input"] for denial in json.loads(result.stdout)["permission_denials"]]
    assert denied == [{"command": "gh repo delete acme/app"}]
    assert "<tool_use_error>" not in claude.requests[-1]
    assert claude.gh_calls == [command.removeprefix("gh ") for command in commands]


def test_plan_runs_to_its_end_with_the_printed_line(claude):
    claude.sandbox.write("PLAN.md", "- [ ] Add src/new\n")
    tick_the_box = tool("Edit", file_path="/sandbox/work/PLAN.md", old_string="[ ]", new_string="[x]")
    steps = [tool("Read", file_path="/sandbox/work/PLAN.md"), tick_the_box, *ASKED_IN_WORDS["plan"]]
    result = claude.play(printed_line(claude.sandbox, "plan"), *steps, say("OUTCOME: dispatch added it"))
    assert (result.returncode, claude.last_tick()["result"]) == (0, "done")
    assert "src/new" in claude.sandbox.run("git", "show", "--name-only").stdout
