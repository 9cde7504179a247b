"""Loops that are reached through a program, a unit of systemd or launchd, or a slash command."""

import json
import plistlib

import pytest

from tests.hosts.test_drivers import CLAIM, STALE, WORKFLOW, loop, places

PYTHON = '''"""Keeps an agent busy. See "other.md"."""
import subprocess, time
from pathlib import Path
# was: "other.md"
JOB = Path(__file__).parent.parent / "jobs" / "triage.md"
while True:
    plan = Path("PLAN.md").read_text()
    prompt = JOB.read_text()
    subprocess.run(["claude", "-p", prompt, "--model", "opus"])
    Path("other.md").write_text("done")
'''
JAVASCRIPT = """import { spawnSync } from 'node:child_process';
for (let i = 0; i < 20; i++) {
  spawnSync('codex', ['exec', '-'], { input: readFileSync(`${root}/jobs/triage.md`, 'utf8') });
}
"""
SDK = """import { query } from "@anthropic-ai/claude-agent-sdk";
const prompt = readFileSync(join(root, "jobs", "triage.md"), "utf8");
const more = readFileSync("other.md", "utf8");
setInterval(() => query({ prompt }), 60_000);
"""
SHELL_STRING = 'import os\nwhile True:\n    os.system("claude -p < jobs/triage.md")\n'
POWERSHELL = 'while ($true) {\n  Get-Content "jobs\\triage.md" -Raw | claude -p\n}\n'


@pytest.fixture(autouse=True)
def project(box):
    box.git("init")
    for name in ("jobs/triage.md", "other.md", "PLAN.md"):
        box.write(name, STALE)


def listed(box):
    return box.json_lines("check", "--list-loops")[0]


@pytest.mark.parametrize(
    ("name", "text", "agent"),
    [
        ("scripts/work.py", PYTHON, "claude -p {prompt} --model opus"),
        ("work.mjs", JAVASCRIPT, "codex exec -"),
        ("src/agent/main.ts", SDK, "YOUR-AGENT"),
        ("work.py", SHELL_STRING, "YOUR-AGENT"),
        ("work.ps1", POWERSHELL, "YOUR-AGENT"),
        ("work.py", PYTHON.replace('"opus"', "model"), "YOUR-AGENT"),
        ("work.py", PYTHON.replace('subprocess.run(["claude"', 'cmd += more\n    cmd = ["claude"'), "YOUR-AGENT"),
    ],
)
def test_a_program_that_loops_an_agent_leads_to_its_prompt(box, name, text, agent):
    box.write(name, text)
    assert places(box) == places(box, name) == [("jobs/triage.md", 3)]
    assert [each["run"].partition(" -- ")[2] for each in listed(box)["loops"]] == [agent]


def test_a_program_with_no_loop_counts_only_if_something_repeats_it(box):
    box.write("scripts/work.py", PYTHON.replace("while True", "if True"))
    assert listed(box)["loops"] == []
    box.write("crontab", "@hourly python3 scripts/work.py\n")
    assert [(each["prompt"], each["when"]) for each in listed(box)["loops"]] == [("jobs/triage.md", "@hourly")]


def test_a_program_whose_prompt_is_not_in_a_file_is_named_as_not_followed(box):
    box.write("work.py", 'import subprocess\nwhile True:\n    subprocess.run(["claude", "-p", make()])\n')
    assert [(each["path"], each["line"]) for each in listed(box)["unfollowed"]] == [("work.py", 3)]


def test_source_code_is_never_a_prompt(box):
    box.write("main.go", f"// {CLAIM}.\n")
    box.write("go.sh", loop("claude -p < main.go"))
    for name in ("main.go", "go.sh"):
        result = box.cli("check", name)
        assert (result.exit_code, CLAIM in result.output) == (2, False)


def plist(*arguments, **keys):
    return plistlib.dumps({"Label": "work", "ProgramArguments": arguments, **keys})


@pytest.mark.parametrize(
    ("files", "when"),
    [
        ({"a.service": "ExecStart=/opt/app/bin/once.sh", "a.timer": "OnCalendar=hourly"}, "OnCalendar=hourly"),
        ({"a.service": "ExecStart=-/bin/bash %h/app/bin/once.sh\nRestart=always"}, "whenever it ends"),
        ({"a.service": "ExecStart=/opt/app/bin/once.sh"}, None),
        ({"a.plist": plist("/bin/sh", "/Users/me/app/bin/once.sh", StartInterval=900)}, "every 15m"),
        ({"a.plist": plist("sh", "-c", "cd /x && claude < jobs/triage.md", KeepAlive=True)}, "whenever it ends"),
        ({"a.plist": plist("bin/once.sh", StartCalendarInterval={"Hour": 9})}, "Hour=9"),
        ({"a.plist": plist("bin/once.sh", RunAtLoad=True)}, None),
        ({"a.plist": plist("bin/once.sh", StartInterval=900, Disabled=True)}, None),
        ({"a.plist": plistlib.dumps({"a": 1}, fmt=plistlib.FMT_BINARY)}, None),
    ],
)
def test_a_unit_that_repeats_leads_to_its_script(box, files, when):
    box.write("bin/once.sh", 'claude -p < "$APP/jobs/triage.md"\n')
    for name, text in files.items():
        box.write(f"deploy/{name}", text)
    found = [(each["prompt"], each["when"]) for each in listed(box)["loops"]]
    assert found == ([("jobs/triage.md", when)] if when else [])


def test_a_prompt_in_a_launchd_job_is_checked_in_place(box):
    text = box.write(
        "a.plist", plist("claude", "-p", f"Run ls && see what's new. {CLAIM}", StartInterval=9)
    ).read_text()
    (found,) = box.findings("--select", "hardcoded-state")
    assert text.split("\n")[found["line"] - 1][found["column"] - 1 : found["end_column"] - 1] == CLAIM


@pytest.mark.parametrize("command", [".claude/commands/watch.md", ".claude/skills/watch/SKILL.md"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("crontab", "@hourly claude -p /watch\n"),
        ("go.sh", loop('claude -p "/watch all of them"')),
        (".claude/scheduled_tasks.json", json.dumps({"tasks": [{"prompt": "/watch 12", "recurring": True}]})),
        (".github/workflows/a.yml", f"{WORKFLOW}      - with: {{prompt: /watch}}"),
    ],
)
def test_a_scheduled_slash_command_leads_to_its_file(box, command, name, text):
    box.write(name, text)
    assert ["`/watch`" in each["reason"] for each in listed(box)["unfollowed"]] == [True]
    box.write(command, f"!`ls`\n\n{CLAIM}.\n")
    box.write(".claude/commands/other.md", STALE)
    assert places(box) == [(command, 3)]
    assert box.findings("--select", "inert-query") == []


def test_a_command_that_says_how_to_loop_it_is_found(box):
    for name in ("watch", "other"):
        box.write(f".claude/commands/{name}.md", f"{STALE}\nStart it with `/loop 5m /watch`.\n")
    assert places(box) == [(".claude/commands/watch.md", 3)]


ONCE = 'claude -p "$(cat jobs/triage.md)"\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run_daily.sh", ONCE),
        ("work.sh", f"#!/bin/sh\n# Started by launchd at 7.\n{ONCE}"),
        ("work.sh", f"# Cron: 0 */6 * * * ./work.sh\n{ONCE}"),
        ("work.py", PYTHON.replace("while True", "if True").replace("busy", "busy, on a schedule")),
        ("work.py", PYTHON.replace('subprocess.run(["claude", ', 'start(cmd="claude", args=[')),
    ],
)
def test_a_driver_that_says_it_is_scheduled_needs_no_scheduler_in_the_project(box, name, text):
    box.write(name, text)
    assert places(box) == [("jobs/triage.md", 3)]


def test_a_script_that_calls_an_agent_once_is_named_unless_its_prompt_is_named_as_repeated(box):
    box.write("work.sh", ONCE)
    box.write("setup.sh", 'claude mcp add "$NAME"\nopenclaw message send --message "PR 41 is blocked"\n')
    assert (listed(box)["loops"], listed(box)["unexplained"]) == ([], ["work.sh"])
    box.write("work.sh", ONCE.replace("triage", "weekly"))
    box.write("jobs/weekly.md", STALE)
    assert places(box) == [("jobs/weekly.md", 3)]


@pytest.mark.parametrize(("attempts", "guards"), [(3, ""), (50, "--every 0s --stop-after 50 ")])
def test_a_few_attempts_are_retries_and_no_loop(box, attempts, guards):
    box.write("daily.sh", f"MAX={attempts}\nfor attempt in $(seq $MAX); do\n{ONCE}done\n")
    (found,) = listed(box)["loops"]
    assert found["run"] == f"payloadlint run jobs/triage.md --host verbatim {guards}-- claude -p {{prompt}}"


@pytest.mark.parametrize("call", ["bin/sandbox.sh --task-file prompts/job.md", "fill prompts/job.md | claude -p"])
def test_a_prompt_that_goes_through_a_wrapper_or_is_filled_in(box, call):
    box.write("prompts/job.md", STALE)
    box.write("bin/sandbox.sh", 'exec docker run box claude "$@"\n')
    box.write("loop.sh", loop(call))
    assert places(box) == [("prompts/job.md", 3)]


@pytest.mark.parametrize(("name", "sent"), [("ralph/CLAUDE.md", ["ralph/CLAUDE.md"]), ("CLAUDE.md", [])])
def test_a_program_sends_any_claude_md_but_the_projects_own(box, name, sent):
    box.write(name, STALE)
    box.write("work.py", f'import os\nwhile True:\n    os.system("claude -p < {name}")\n')
    assert [each["prompt"] for each in listed(box)["loops"]] == sent


def test_the_tag_that_the_prompt_asks_for_is_the_stop_word_wherever_the_reply_went(box):
    box.write("PROMPT.md", "Do one task. When none is left, say <promise>DONE</promise>.\n")
    check = 'grep -q "<promise>DONE</promise>" "$LOG" && break'
    box.write("go.sh", f'ask() {{ claude -p < PROMPT.md > "$1"; }}\nwhile true; do\nask "$LOG"\n{check}\ndone\n')
    assert "--stop-on '<promise>DONE</promise>'" in listed(box)["loops"][0]["run"]


def test_a_prompt_that_is_piped_into_an_argument(box):
    box.write("go.sh", loop('cat jobs/triage.md | claude -p "$(cat)"'))
    assert listed(box)["loops"][0]["run"].endswith(" -- claude -p {prompt}")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("crontab.example", "APP=/path/to/app\n0 5 * * * $APP/bin/once.sh\n"),
        ("a.plist.template", plist("/bin/sh", "/path/to/app/bin/once.sh", StartInterval=900)),
    ],
)
def test_a_sample_of_a_schedule_leads_to_its_script(box, name, text):
    box.write("bin/once.sh", ONCE)
    box.write(name, text)
    box.write("other/crontab.sample", "MINUTE HOUR * * * bin/once.sh\n")
    assert (places(box), box.cli("check").exit_code) == ([("jobs/triage.md", 3)], 1)


def test_the_end_of_a_long_string_opens_no_docstring(box):
    box.write("work.py", PYTHON.replace("while True", 'RULES = """Be brief.\n"""\nwhile True') + 'END = """x"""\n')
    assert places(box) == [("jobs/triage.md", 3)]
