import json
import shlex

import pytest
import yaml

from tests.support import CLEAN, ROOT, front_matter

STALE = CLEAN + "Note: PR 41 is blocked.\n"
PLAIN = "Read PLAN.md.\n\nPR 41 is blocked.\n"


def paths(box, *arguments):
    return {finding["path"] for finding in box.findings(*arguments)}


def test_discovery(box):
    box.git("init")
    wanted = [
        "payload.md",
        "a/x.payload.md",
        "payloads/deep/y.md",
        ".claude/loop.md",
        "HEARTBEAT.md",
        "framed.md",
        "z.txt",
    ]
    unwanted = ["build/payload.md", "a/skip.payload.md", "old/payload.md", "node_modules/payload.md"]
    for name in wanted + unwanted:
        box.write(name, STALE)
    box.write("payloads/README.md", "PR 1 is blocked.")
    box.write("keyed.md", front_matter(kind="task"))
    box.write("README.md", f"```\n{STALE}```\nPR 1 is blocked.")
    box.write("jobs.json", '{"jobs": [{"salary": 1}]}')
    box.write(".gitignore", "build/\n*.payload.md\n")
    box.write("a/.gitignore", "!x.payload.md\n")
    box.write("payloadlint.toml", 'include = ["*.txt"]\nexclude = ["old/"]')
    assert {finding["path"] for finding in box.findings()} == {*wanted, "keyed.md"}
    assert {finding["path"] for finding in box.findings("a")} == {"a/x.payload.md"}
    assert box.findings("old/payload.md")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_search_finds_a_frame_or_our_key_in_any_encoding(box, encoding):
    texts = {"framed.md": STALE, "keyed.md": front_matter(kind="task") + PLAIN, "notes.md": PLAIN}
    for name, text in texts.items():
        box.write(name, f"{text}Visit the café.\n".encode(encoding))
    assert paths(box) == {"framed.md", "keyed.md"}


def test_a_folder_under_payloads_outside_a_repository(box):
    box.write("payloads/deep/y.md", "PR 1 is blocked.")
    assert {finding["path"] for finding in box.findings("payloads/deep")} == {"payloads/deep/y.md"}


@pytest.mark.parametrize(
    ("name", "text", "exit_code"),
    [
        ("data/jobs.json", '{"a": 1}\n{"a": 2}', 0),
        (".github/workflows/ci.yml", "{% if x %}\non: push", 0),
        ("data/jobs.json", '[{"prompt": ', 2),
        ("cron/jobs.json", "", 2),
    ],
)
def test_a_search_passes_over_a_broken_file_that_only_shares_a_name(box, name, text, exit_code):
    box.write("payload.md", CLEAN)
    box.write(name, text)
    assert (box.cli("check").exit_code, box.cli("check", name).exit_code) == (exit_code, 2)


@pytest.mark.parametrize("in_git", [True, False])
def test_loop_prompts_are_found_and_what_is_written_about_them_is_not(box, in_git):
    wanted = [
        "PROMPT.md",
        "prompt.md",
        "PROMPT_plan.md",
        "nightly/RALPH.md",
        "RALPH_TASK.md",
        "ralph-prompt.md",
        "LOOP_PROMPT_V2.md",
        "LOOP.md",
        "cron_prompt.txt",
        "heartbeat.md",
        ".ralph/PROMPT.md",
        "scripts/ralph/prompt.md",
        "loop/prompts/fix_prompt.md",
        "docs/TRIAGE_LOOP_PROMPT.md",
        "prompts/PROMPT_build.md",
        "src/bot/HEARTBEAT.md",
        ".claude/ralph-loop.local.md",
    ]
    unwanted = [
        "README.md",
        ".github/workflows/README.md",
        ".github/workflows/notes.md",
        "docs/ralph-loop.md",
        "docs/prompt.md",
        "docs/HEARTBEAT.md",
        "src/agent/prompt.md",
        "prompts/prompt_summary.md",
        "prompts/system_prompt.md",
        "tests/PROMPT.md",
        "PROMPT_ENGINEERING.md",
        "RALPH.md",
        "ralph/agents/ralph-loop-engineer.agent.md",
        "RALPH_LOG.md",
        "RALPH_SETUP.md",
        "RALPH_LOOP_PLAN.md",
        "ralph-vs-others-compared.md",
        "prompting.md",
        ".claude/agents/ralph-reviewer.md",
        "work/2025.12.06 - ralph prompt.md",
        "archive/LOOP_PROMPT.md",
        "KICKOFF_PROMPT.md",
        "ralph_prompt.py",
        "python/loop.md",
        ".claude/commands/prompt.md",
        ".github/prompts/a.prompt.md",
        "env/pyvenv.cfg",
        "env/PROMPT.md",
    ]
    if in_git:
        box.git("init")
    for name in wanted + unwanted:
        box.write(name, PLAIN)
    box.write("docs/frame.md", STALE)
    assert paths(box) == set(wanted)


@pytest.mark.parametrize("name", ["KICKOFF_PROMPT.md", "jobs/news_cron.md", "HEARTBEAT-MAIL.md", "daily-prompt.md"])
def test_a_file_named_for_a_schedule_is_a_plain_prompt_but_is_not_searched_for(box, name):
    box.write("PROMPT.md", PLAIN)
    box.write(name, "Read TASKS.md and do the first task.\n")
    assert [finding for finding in box.findings(name) if finding["severity"] == "error"] == []
    box.write(name, PLAIN)
    assert paths(box) == {"PROMPT.md"}


def test_a_search_says_what_it_checked_and_what_it_left(box):
    box.write("WORKER_PROMPT.md", f"Do one task in each iteration.\n{PLAIN}")
    box.write("KICKOFF_PROMPT.md", PLAIN)
    box.write("go.sh", 'while :; do\n  claude -p < "$1"\ndone\n')
    assert box.cli("check").stderr.splitlines() == [
        "payloadlint: checked WORKER_PROMPT.md",
        "payloadlint: go.sh:2: not followed: cannot read the prompt that the agent is handed, `$1`; "
        "if it is in a file, check that with --host verbatim",
        "payloadlint: not checked, since nothing shows that a loop uses them: KICKOFF_PROMPT.md",
    ]
    assert box.cli("check", "--quiet").stderr == ""


def test_folders_above_the_project_say_nothing(box, monkeypatch):
    monkeypatch.chdir(box.write("docs/src/app/PROMPT.md", PLAIN).parent)
    assert paths(box) == {"PROMPT.md"}


def test_a_tracked_file_counts_even_if_it_is_ignored(box):
    box.git("init")
    for name in ("a/PROMPT.md", "a/RALPH.md", "gone/PROMPT.md"):
        box.write(name, PLAIN)
    box.write(".gitignore", "a/\n")
    box.git("add", "-f", "a/PROMPT.md", "gone")
    (box.work / "gone/PROMPT.md").unlink()
    assert (paths(box), box.cli("check").exit_code) == ({"a/PROMPT.md"}, 1)


def test_ignore_files_hold_outside_a_repository(box):
    box.write(".gitignore", "a/\n")
    for name in ("a/PROMPT.md", "b/PROMPT.md"):
        box.write(name, PLAIN)
    assert paths(box) == {"b/PROMPT.md"}


@pytest.mark.parametrize("as_submodule", [True, False])
def test_a_repository_inside_another_is_searched(box, as_submodule):
    box.git("init")
    box.git("init", "inner")
    box.write("inner/PROMPT.md", PLAIN)
    if as_submodule:
        box.git("-C", "inner", "commit", "--allow-empty", "-m", "a")
        box.git("submodule", "add", "./inner", "inner")
    assert paths(box) == {"inner/PROMPT.md"}


def test_a_search_runs_no_program_that_the_repository_names(box):
    box.git("init")
    box.write("payload.md", CLEAN)
    box.git("add", ".")
    box.git("config", "core.fsmonitor", "touch ran; false")
    assert box.cli("check").exit_code == 0
    assert not (box.work / "ran").exists()


def test_nested_settings(box):
    box.write("payloadlint.toml", 'exclude = ["old/"]\ninclude = ["*.txt"]')
    box.write("old/payloadlint.toml", "broken = 1")
    box.write("new/payloadlint.toml", 'include = ["job.md"]\nexclude = ["RALPH.md"]')
    for name in ("old/PROMPT.md", "new/job.md", "new/RALPH.md", "new/a.txt", "job.md", "a.txt"):
        box.write(name, PLAIN)
    assert (paths(box), box.cli("check").exit_code) == ({"new/job.md", "a.txt"}, 1)


def hook(box, *names):
    (definition,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert definition["verbose"] and "files" not in definition
    return box.cli(*shlex.split(definition["entry"])[1:], "--format", "json", *names)


def hooked(box, *names):
    return {finding["path"] for finding in json.loads(hook(box, *names).stdout)["findings"]}


def test_the_hook_takes_the_files_that_a_search_does(box):
    box.git("init")
    texts = dict.fromkeys(["PROMPT.md", "README.md", "old/PROMPT.md", "job.md", "a.txt", "a.py"], PLAIN)
    texts |= {"go.sh": "while :; do claude < job.md; done", "framed.md": STALE, "package.json": "{}"}
    texts["payloadlint.toml"] = 'exclude = ["old/"]\ninclude = ["*.txt"]'
    for name, text in texts.items():
        box.write(name, text)
    assert hooked(box, *texts) == paths(box) == {"PROMPT.md", "job.md", "a.txt", "framed.md"}
    assert hooked(box, "job.md") == hooked(box, "go.sh") == {"job.md"}
    assert (hook(box, "README.md", "old/PROMPT.md").exit_code, hook(box, "PROMPT.md").exit_code) == (0, 1)


def test_the_hook_takes_all_that_its_own_files_setting_chooses(box):
    config = {"repos": [{"repo": ".", "hooks": [{"id": "payloadlint", "files": "^jobs/"}]}]}
    box.write(".pre-commit-config.yaml", yaml.dump(config))
    box.write("payloadlint.toml", 'exclude = ["b.md"]')
    for name in ("jobs/a.md", "jobs/b.md"):
        box.write(name, PLAIN)
    assert hooked(box, "jobs/a.md", "jobs/b.md") == {"jobs/a.md"}


def test_the_hook_takes_what_prek_chooses(box):
    box.write("prek.toml", '[[repos]]\nrepo = "."\nhooks = [{id = "payloadlint", files = "^jobs/"}]\n')
    box.write("jobs/a.md", PLAIN)
    assert hooked(box, "jobs/a.md") == {"jobs/a.md"}


def test_the_hook_takes_a_file_whose_name_starts_with_a_dash(box):
    for name in ("-notes.txt", "-a.payload.md"):
        box.write(name, PLAIN)
    assert hooked(box, "-notes.txt", "-a.payload.md") == {"-a.payload.md"}


def test_the_hook_is_not_stopped_by_a_broken_file_that_did_not_change(box):
    box.write("crontab", b"\0\1\2")
    box.write("payload.md", CLEAN)
    assert [hook(box, name).exit_code for name in ("payload.md", "crontab")] == [0, 2]


@pytest.mark.parametrize("name", [".claude/scheduled-tasks/a/SKILL.md", ".claude/loop.md", "payloads/a.md"])
def test_a_search_may_start_inside_a_hosts_folder(box, name):
    path = box.write(name, PLAIN)
    assert paths(box, str(path.parent)) == {str(path)}


def test_a_project_that_is_kept_under_payloads(box):
    for name in ("PROMPT.md", "notes.md"):
        path = box.write(f"payloads/app/{name}", PLAIN)
    box.git("init", "payloads/app")
    assert paths(box, str(path.parent)) == {str(path.with_name("PROMPT.md"))}


def test_ralph_md_beside_a_prompt_is_checked_only_if_it_is_sent_or_is_a_payload(box):
    box.write(".ralph/PROMPT_build.md", PLAIN)
    box.write("RALPH.md", PLAIN)
    program = 'import subprocess\nsize("RALPH.md")\nwhile True:\n    subprocess.run(["claude", "-p", read({})])\n'
    box.write("ralph.py", program.format('f"PROMPT_{mode}.md"'))
    assert paths(box) == {".ralph/PROMPT_build.md"}
    assert "nothing shows that a loop uses them: RALPH.md" in box.cli("check").stderr
    box.write("RALPH.md", STALE)
    assert "RALPH.md" in paths(box)
    box.write("RALPH.md", PLAIN)
    box.write("ralph.py", program.format('"RALPH.md"'))
    assert "RALPH.md" in paths(box)


def test_a_prompt_among_templates_may_have_placeholders(box, monkeypatch):
    box.write("ralph-template/loop.sh", "while :; do cat PROMPT.md | claude -p; done\n")
    for name in ("HEARTBEAT.md", "templates/HEARTBEAT.md", "templates/dev/HEARTBEAT.md", "ralph-template/PROMPT.md"):
        box.write(name, "Check the inbox.\n\nPost the brief at {{BRIEF_TIME}}.\n")
    assert paths(box) == {"HEARTBEAT.md"}
    monkeypatch.chdir("templates")
    assert paths(box, "HEARTBEAT.md") == set()
