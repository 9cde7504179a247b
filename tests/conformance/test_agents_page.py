"""Each command line of docs/agents.md does what that page says, with the real client."""

import json

import pytest

from tests.agents.cases import BACKGROUND_TURN, CASES, MERGE, SAID
from tests.conformance.clients import TITLES, RealClient, documented_line
from tests.conformance.model import say, shell, tool
from tests.conformance.tools import ROOT, TOOLS
from tests.support import FRAME, front_matter

each_client = pytest.mark.parametrize("name", TITLES)


def run_task(client, line, *steps, query="!git log --oneline", **settings):
    client.sandbox.write("payload.md", f"{front_matter(**settings)}{FRAME}\n{query}\n\nMerge what is ready.\n")
    return client.play(f"payloadlint run payload.md -- {line}", *steps)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_tick(sandbox, case):
    client = RealClient(sandbox, case.client)
    sandbox.write("PROMPT.md", case.prompt)
    result = client.play(f"payloadlint run PROMPT.md --no-check -- {case.line}", *case.steps)
    case.verify(result.returncode, client.last_tick("PROMPT.md"))
    assert client.gh_calls == (["pr merge 7 --squash"] if MERGE in case.steps else [])


@each_client
def test_the_page_names_the_version_that_is_run(sandbox, name):
    RealClient(sandbox, name)
    assert TOOLS[name].version in sandbox.run(name, "--version").stdout
    assert f"| {TITLES[name]} | {TOOLS[name].version} |" in (ROOT / "docs/agents.md").read_text("utf-8")


@each_client
def test_how_wide_the_grant_is(sandbox, name):
    client = RealClient(sandbox, name)
    commands = ["gh pr close 7", "gh issue close 8", "touch made"]
    run_task(client, documented_line(name), *map(shell, commands), say(SAID))
    allowed = {"codex": ["pr close 7", "issue close 8"], "copilot": ["pr close 7"]}
    assert (client.gh_calls, (sandbox.work / "made").exists()) == (allowed.get(name, []), name == "codex")
    assert "payloadlint outcome" not in client.requests[0]
    if name == "opencode":
        assert [one["function"]["name"] for one in json.loads(client.requests[0])["tools"]] == ["bash"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_line_that_commits(sandbox, name):
    client = RealClient(sandbox, name)
    write = tool("Write", file_path="/sandbox/work/new", content="x") if name == "claude" else shell("echo x > new")
    steps = (write, shell("git add new"), shell("git commit -m Add"), say(SAID))
    assert run_task(client, documented_line(name, "To edit and commit"), *steps).returncode == 0
    assert sandbox.run("git", "show", "--format=%s", "--name-only").stdout.split() == ["Add", "new"]


@each_client
def test_behind_render_the_agent_can_give_its_outcome(sandbox, name):
    client = RealClient(sandbox, name)
    sandbox.write("payload.md", (ROOT / "examples/watch.payload.md").read_text("utf-8"))
    prompt = sandbox.run("payloadlint", "render", "payload.md").stdout
    command = prompt.partition("The command: ")[2].replace('WORD "DETAIL"', 'dispatch "merged 7"').strip()
    line = documented_line(name, "To merge PRs behind `render`")
    result = client.play(line, MERGE, shell(command), say("Merged."), stdin=prompt)
    assert (result.returncode, client.gh_calls) == (0, ["pr merge 7 --squash"])
    assert client.last_tick()["detail"] == "merged 7"


@each_client
def test_a_tool_call_that_hangs_is_ended_with_the_agent(sandbox, name):
    """SIGTERM ends the agent as `timeout` does, and can wait until the call has begun on a slow machine."""
    client = RealClient(sandbox, name)
    sandbox.program("gh", "exec flock /sandbox/work/lock sh -c 'touch /sandbox/work/begun; exec sleep 900'")
    sandbox.write("payload.md", f"{FRAME}\n!git log --oneline\n")
    script = f"""
        payloadlint run payload.md -- {documented_line(name)} > /dev/null & tick=$!
        until [ -e begun ] || ! kill -0 $tick; do sleep 0.1; done
        flock -n lock true || echo running
        kill $tick; wait $tick
        flock -w 10 lock echo ended
    """
    # Some clients stop waiting for a slow call, so the model never gives a last answer.
    assert client.play(script, MERGE).stdout.split() == ["running", "ended"]


@pytest.mark.parametrize("name", ["gemini", "opencode"])
def test_a_tool_call_in_a_session_of_its_own_does_not_outlive_the_timeout(sandbox, name):
    client = RealClient(sandbox, name)
    sandbox.program("gh", "exec flock /sandbox/work/lock sleep 900")
    sandbox.write("payload.md", f"{front_matter(timeout='75s')}{FRAME}\n!git log --oneline\n")
    script = f"payloadlint run payload.md -- {documented_line(name)} > /dev/null; test -e lock && flock -n lock true"
    assert client.play(script, MERGE, say(SAID)).returncode == 0
    assert "timed out" in client.last_tick()["reason"]


@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_only_the_payloads_own_prose_attaches_a_file(sandbox, name):
    client = RealClient(sandbox, name)
    for path in ("some-keys.txt", "token.txt", "wanted.txt"):
        sandbox.write(path, f"the text of {path}")
    sandbox.program("gh", "echo see @token.txt")
    query = "!gh pr list --limit 99 --author @me --search 'not @token.txt either'\n\nFollow @wanted.txt in all."
    assert run_task(client, documented_line(name), say(SAID), query=query).returncode == 0
    assert client.requests[0].count("the text of ") == client.requests[0].count("the text of wanted.txt") == 1


def test_claude_code_is_kept_to_one_turn(sandbox):
    client = RealClient(sandbox, "claude")
    wakeup = tool("ScheduleWakeup", delaySeconds=60, reason="to look again", prompt="Look again.", noop=False)
    result = run_task(client, documented_line("claude"), MERGE, wakeup, *BACKGROUND_TURN)
    logged = client.last_tick()
    assert (result.returncode, logged["outcome"], logged["denied"]) == (0, "dispatch", ["Bash(rm -rf build)"])
    assert len(client.requests) == 5


def test_under_actions_gemini_hides_the_token_but_not_a_stored_login(sandbox):
    client = RealClient(sandbox, "gemini")
    sandbox.environment |= {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_SHA": "0" * 40, "GH_TOKEN": "made-up"}
    sandbox.write(sandbox.home / ".config/gh/hosts.yml", "stored")
    sandbox.program("gh", 'echo "${GH_TOKEN-hidden} $(cat ~/.config/gh/hosts.yml)" > /sandbox/work/gh-calls')
    run_task(client, documented_line("gemini"), MERGE, say(SAID))
    assert client.gh_calls == ["hidden stored"]
