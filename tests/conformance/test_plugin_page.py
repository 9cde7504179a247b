"""The plugin and the recipes of docs/plugin.md work in the real Claude Code."""

import json
import re
import shlex

import pytest

from tests.agents.cases import MERGE
from tests.conformance.clients import RealClient, documented_file
from tests.conformance.model import say, shell, tool
from tests.conformance.tools import ROOT

PAGE = (ROOT / "docs/plugin.md").read_text("utf-8")
INSTALL, START_SESSION = re.findall(r"(?ms)^```sh\n(.*?)\n```", PAGE)
HEADLESS = "-p --output-format json"
MERGED = "pr merge 7 --squash"


@pytest.fixture
def claude(sandbox):
    return RealClient(sandbox, "claude")


@pytest.fixture
def with_plugin(claude):
    result = claude.sandbox.shell("set -e\n" + INSTALL.replace("PATH", shlex.quote(str(ROOT))))
    assert result.returncode == 0, result.stdout + result.stderr
    return claude


@pytest.fixture
def with_recipe(claude):
    """The recipe's files, and a gh whose list of open PRs is the file `prs`."""
    for title in (".claude/skills/queue/SKILL.md", "queue.payload.md"):
        claude.sandbox.write(title, documented_file("plugin.md", title))
    claude.sandbox.write("prs", "PR-LIST")
    script = 'case "$*" in *merged*) ;; "pr list"*) cat prs ;; *) echo "$*" >> gh-calls ;; esac'
    claude.sandbox.program("gh", script)
    return claude


def wakeup(prompt):
    return tool("ScheduleWakeup", delaySeconds=60, reason="to look again", prompt=prompt, noop=False)


@pytest.mark.parametrize("path", [ROOT, ROOT / "plugin"], ids=["marketplace", "plugin"])
def test_it_validates(claude, path):
    result = claude.sandbox.run("claude", "plugin", "validate", path)
    assert (result.returncode, "Validation passed" in result.stdout) == (0, True)


def test_the_hook_sends_back_a_stale_prompt_and_passes_a_sound_one(with_plugin):
    steps = (wakeup("PR 41 is blocked. Wait."), wakeup("Run `gh pr view 41` first."), say("Scheduled."))
    # With scheduling off, the session ends at once. The hook still sees both calls.
    result = with_plugin.play(f"CLAUDE_CODE_DISABLE_CRON=1 claude {HEADLESS}", *steps, stdin="Watch it.")
    denials = json.loads(result.stdout)["permission_denials"]
    assert [denial["tool_input"]["prompt"] for denial in denials] == ["PR 41 is blocked. Wait."]
    assert "hardcoded-state" in with_plugin.requests[1]


def test_the_skill_loads_and_its_commands_work(with_plugin):
    with_plugin.sandbox.write("PROMPT.md", "Read PLAN.md and do the next task.\n\nStatus:\n- PR 41 is blocked\n")
    skill = (ROOT / "plugin/skills/loop-prompt/SKILL.md").read_text("utf-8")
    commands = re.findall(r"(?i)\brun `(payloadlint [^`]+)`", skill)
    steps = [shell(command.replace("FILE", "PROMPT.md").replace("NAME", "loop")) for command in commands]
    result = with_plugin.play(f"claude {HEADLESS}", *steps, say("Done."), stdin="/payloadlint:loop-prompt PROMPT.md")
    assert "Settle each line" in with_plugin.requests[0]
    assert "No findings in 1 file" in with_plugin.requests[-1]
    denied = [denial["tool_input"]["command"] for denial in json.loads(result.stdout)["permission_denials"]]
    assert denied == ["payloadlint run loop.payload.md --dry-run"]
    assert "gh pr view 41" in with_plugin.sandbox.shell(denied[0]).stdout


def test_the_recipe_lets_the_agent_act_and_report(with_recipe):
    report = shell('payloadlint outcome queue.payload.md dispatch "merged 7"')
    with_recipe.play(f"claude {HEADLESS}", MERGE, report, say("Merged."), stdin="/queue")
    assert "PR-LIST" in with_recipe.requests[0]
    assert (with_recipe.gh_calls, with_recipe.last_tick("queue.payload.md")["detail"]) == ([MERGED], "merged 7")


def test_the_largest_prompt_that_the_recipe_allows_arrives_whole(with_recipe):
    sandbox = with_recipe.sandbox
    limit = int(re.search(r"max-prompt-bytes: (\d+)", PAGE)[1])
    room = limit - len(sandbox.run("payloadlint", "render", "queue.payload.md", "--dry-run").stdout)
    sandbox.write("prs", "PR-LIST" + "x" * (room - 20))
    with_recipe.play(f"claude {HEADLESS}", say("Seen."), stdin="/queue")
    assert sandbox.read("prs") in with_recipe.requests[0]
    assert "The command: payloadlint outcome" in with_recipe.requests[0]


def test_a_prompt_that_claude_code_would_cut_is_refused(with_recipe):
    with_recipe.sandbox.write("prs", "x" * 30_000)
    result = with_recipe.play(f"claude {HEADLESS}", say("Seen."), stdin="/queue")
    logged = with_recipe.last_tick("queue.payload.md")
    assert (result.returncode, with_recipe.requests, logged["result"]) == (1, [], "failed")
    assert "max-prompt-bytes" in logged["reason"]


def test_a_scheduled_skill_runs(with_recipe):
    """The shortest wakeup comes after one to two minutes."""
    steps = (wakeup("/queue"), say("Scheduled."), MERGE, say("Merged."))
    with_recipe.play(f"{START_SESSION} {HEADLESS}", *steps, stdin="Schedule it.")
    assert ["PR-LIST" in request for request in with_recipe.requests[:3]] == [False, False, True]
    assert with_recipe.gh_calls == [MERGED]


def test_the_agent_can_call_the_skill_that_the_loop_file_names(with_recipe):
    prompt = documented_file("plugin.md", ".claude/loop.md")
    with_recipe.play(f"{START_SESSION} {HEADLESS}", tool("Skill", skill="queue"), MERGE, say("Merged."), stdin=prompt)
    assert ("PR-LIST" in with_recipe.requests[1], with_recipe.gh_calls) == (True, [MERGED])
