import json

import pytest

import payloadlint
from tests.support import FRAME

CLAIM = "PR 41 is blocked"
PROMPT = f'Run `gh pr list`. "é😀"\n\tNote: {CLAIM}.'
WORKFLOW = "on:\n  schedule: [{cron: '7 * * * *'}]\njobs:\n  watch:\n"
STEP = WORKFLOW + "    steps:\n      - with:\n          prompt: "
CONTAINERS = {
    "claude": (".claude/scheduled_tasks.json", json.dumps({"tasks": [{"id": "watch", "prompt": PROMPT, "new": 1}]})),
    "bare array": (
        "scheduled_tasks.json",
        json.dumps([{"id": "watch", "prompt": PROMPT}], indent=1, ensure_ascii=False),
    ),
    "openclaw": (
        "jobs.json",
        json.dumps({"jobs": [{"name": "watch", "payload": {"kind": "agent_turn", "message": PROMPT}}]}),
    ),
    "system event": (
        "jobs.json",
        json.dumps({"jobs": [{"name": "watch", "payload": {"kind": "systemEvent", "text": PROMPT}}]}),
    ),
    "hermes": (
        "jobs.json",
        json.dumps({"jobs": [{"prompt": None, "script": "x.py"}, {"name": "watch", "prompt": PROMPT}]}),
    ),
    "codex": ("automation.toml", f'name = "watch"\n# prompt = "no"\nprompt = {json.dumps(PROMPT, ensure_ascii=False)}'),
    "codex multi-line": (
        "automation.toml",
        f'id = "watch"\r\nprompt = """\r\nRun \\\r\n   `ls`. \\u00e9.\r\n{CLAIM}"""',
    ),
    "gemini": (".gemini/commands/watch.toml", f"prompt = '''\n!{{ls}} \\n.\n{CLAIM}'''"),
    "block scalar": (
        ".github/workflows/a.yml",
        f"# é😀\n{STEP}| # why\n            Run `ls`.\n\n            {CLAIM}\n",
    ),
    "folded scalar": (".github/workflows/a.yml", f"{STEP}&p >-\n            Run\n            `ls`. {CLAIM}\n"),
    "quoted scalar": (".github/workflows/a.yml", f"{STEP}'Run `ls`. It''s late. {CLAIM}'\n"),
    "job input": (".github/workflows/a.yaml", f'{WORKFLOW}    with: {{prompt: "Run \\"ls\\".\\n{CLAIM}"}}\n'),
    "agentic": (".github/workflows/watch.md", f"---\non:\n  schedule: daily\n---\nRun `ls`.\n\n{CLAIM}\n"),
    "slicc": (".slicc/crontab", f"# jobs\n@hourly other\n7 * * * * watch scoop:a Run `ls`. {CLAIM}\n"),
    "crontab": (
        "crontab",
        f'A=b\n7 * * * * cd /x && claude --allowedTools "a b" -p "Run \\"ls\\" 5\\%. {CLAIM}" >> log\n',
    ),
    "crontab pipe": ("a.cron", f"\n@daily root echo 'Run ls. It'\\''s late. {CLAIM}' | /usr/bin/codex exec -\n"),
    "crontab shell": ("crontab", f'\n@daily me bash -lc "cd /x && claude -p \\"Run ls 5\\%. {CLAIM}\\""\n'),
    "crontab npx": ("crontab", f"\n@daily npx @google/gemini-cli@latest -p 'Run ls. {CLAIM}'\n"),
    "crontab unlogged": ("crontab", f"\n-7 * * * * claude -p 'Run ls. {CLAIM}'\n"),
    "bi-weekly": (".github/workflows/watch.md", f"---\non: bi-weekly\n---\nRun `ls`.\n\n{CLAIM}\n"),
    "repeated key": ("jobs.json", f'[{{"n": 1e+5, "prompt": "x", "pr\\u006fmpt": "Run ls. {CLAIM}", "id": "watch"}}]'),
    "codex tables": (
        "automation.toml",
        f"id = 'watch'\na = {{prompt = 'no'}}\n'prompt' = '{CLAIM}'\n[b]\nprompt = 'no'",
    ),
    "json5": (
        "cron/jobs.json",
        f"// jobs\n{{jobs: [{{enabled: false, payload: {{message: 'Run ls. It\\'s late. {CLAIM}'}}}},\n"
        f"{{name: 'watch', /* message: 'no' */ payload: {{message: 'Run ls. It\\'s late. {CLAIM}',}},}},]}}",
    ),
    "hermes by id": ("jobs.json", f'{{"jobs": {{"watch": {{"prompt": "Run ls.\n\n{CLAIM}"}}}}}}'),
    "workflow variable": (
        ".github/workflows/a.yml",
        f"{STEP}${{{{ env.P }}}}\n        env:\n          P: Run ls. {CLAIM}\n",
    ),
    "crontab stdin": ("crontab", f"\n7 * * * * claude -p%Run ls.%{CLAIM}\n"),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_finding_stands_at_its_true_place(box, container):
    name, text = CONTAINERS[container]
    box.write(name, text)
    (finding,) = box.findings("--select", "hardcoded-state", name if container == "gemini" else ".")
    assert text.split("\n")[finding["line"] - 1][finding["column"] - 1 : finding["end_column"] - 1] == CLAIM
    assert finding["job"] == ("line 2" if container.startswith("crontab") else "watch")


@pytest.mark.parametrize("container", ["codex", "block scalar"])
def test_an_extension_may_be_in_upper_case(box, container):
    name, text = CONTAINERS[container]
    box.write(name.upper(), text)
    assert [finding["job"] for finding in box.findings("--select", "hardcoded-state", name.upper())] == ["watch"]


@pytest.mark.parametrize("container", ["openclaw", "crontab", "agentic", "block scalar"])
def test_standard_input_is_known_by_its_shape(box, container):
    found = {(finding["rule"], finding["severity"]) for finding in box.findings("-", stdin=CONTAINERS[container][1])}
    assert found == {("hardcoded-state", "error")}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.json",
            json.dumps([{"prompt": CLAIM, "recurring": False}, {"prompt": "<<loop.md>>"}, {"prompt": "/watch 12"}]),
        ),
        ("a.json", json.dumps([{"prompt": CLAIM, "enabled": False}, {"prompt": CLAIM, "schedule": {"kind": "at"}}])),
        ("a.json", json.dumps([{"prompt": CLAIM, "schedule": {"kind": "on-exit"}}])),
        ("a.toml", f'status = "PAUSED"\nprompt = "{CLAIM}"'),
        ("a.yml", f"on: push\njobs:\n  a:\n    with: {{prompt: {CLAIM}}}"),
        ("crontab", f'@reboot claude -p "{CLAIM}"\n* * * * * payloadlint run a.md -- claude -p "{CLAIM}"'),
        ("a.json", json.dumps({"tasks": [{"prompt": CLAIM, "cron": "5 9 3 1 *", "createdAt": 1}]})),
        ("a.json", json.dumps([{"payload": {"message": CLAIM}, "trigger": {"script": "x", "once": True}}])),
        ("HEARTBEAT.md", "# Nothing to do\n"),
    ],
)
def test_one_shot_and_disabled_jobs_are_skipped(box, name, text):
    box.write(name, text)
    assert (box.cli("check", name).exit_code, box.findings(name)) == (0, [])


FLOOD = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"jobs": [\n  {"a": }]}', "a.json:2:9: invalid JSON"),
        ("a.toml", 'a = 1\nprompt = "x', "a.toml:2:"),
        ("a.yml", "a: 1\n b: [", "a.yml:2:3: invalid YAML"),
        ("crontab", "\n* * claude", "crontab:2:1:"),
        ("crontab", '* * * * * claude -p "5% up"', "crontab:1:23: cron ends the command at this %"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.toml", "a = " + "[" * 100_000, "nested"),
        ("a.yml", "[" * 100_000, "nest"),
        ("a.yml", FLOOD, "aliases"),
        ("package.json", '{"name": "x"}', "no prompts here"),
    ],
    ids=range(10),
)
def test_malformed_files(box, name, text, message):
    box.write(name, text)
    result = box.cli("check", name)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("name", "inert_lines"),
    [
        ("notes.md", []),
        (".claude/skills/a/SKILL.md", [1]),
        (".claude/commands/a.md", [1]),
        (".opencode/commands/a.md", [1, 3]),
        (".claude/loop.md", [1, 2, 3]),
        (".claude/scheduled-tasks/a/SKILL.md", [1, 2, 3]),
    ],
)
def test_each_host_runs_its_own_forms(box, name, inert_lines):
    box.write(name, "!ls\n!`ls`\n```!\nls\n```\n")
    assert [finding["line"] for finding in box.findings(name, "--select", "inert-query")] == inert_lines
    assert box.cli("render", name).stdout.count("Query: `ls`") == (3 if inert_lines else 0)


def test_a_skill_runs_queries_inside_ordinary_fences(box):
    text = FRAME + "!`ls`\n```\n!`git push`\n```\n"
    assert box.findings("-", stdin=text) == []
    assert [finding["rule"] for finding in box.findings("-", "--host", "skill", stdin=text)] == ["mutating-query"]


@pytest.mark.parametrize(
    ("text", "listed", "inert"),
    [
        ("<!-- !`ls a` -->", ["ls a"], 0),
        ("Write `` !`ls a` `` to list.", ["ls a"], 0),
        ("````markdown\n```!\nls a\n```\n````", ["ls a"], 0),
        ("See !`ls\na` now.", ["ls\na"], 0),
        ("1. Read:\n   ```!\n   ls a\n   ls b\n   ```", ["ls a\nls b"], 0),
        ("````!\nls a\n````", ["ls a"], 0),
        ("a=!`ls` and (!`ls`)\n\n~~~!\nls\n~~~", [], 0),
        ("---\ndescription: runs !`ls`\n---\nGo.", [], 0),
        ("See !``ls a`` now.", [], 1),
        ("```! timeout=5\nls a\n```", ["timeout=5\nls a"], 1),
    ],
)
def test_a_skill_is_read_as_claude_code_reads_it(box, text, listed, inert):
    name = ".claude/skills/a/SKILL.md"
    box.write(name, f"{text}\n")
    assert [query["command"] for query in box.json_lines("check", "--list-queries", name)[0]["queries"]] == listed
    assert [found["severity"] for found in box.findings(name, "--select", "inert-query")] == ["error"] * inert


def test_a_ralph_state_file_is_checked_even_if_it_says_that_it_is_not_active(box):
    box.write(".claude/ralph-loop.local.md", f"---\nactive: false\n---\n{CLAIM}")
    assert [found["line"] for found in box.findings("--select", "hardcoded-state")] == [4]


@pytest.mark.parametrize(
    "text",
    [
        "---\n{{#runtime-import .github/workflows/shared/a.md}}\n",
        "---\n{{#runtime-import? shared/a.md}}\nWrite a poem.\n",
        "imports:\n  - shared/a.md\n  - acme/app/b.md@v1\n---\nWrite a poem.\n",
    ],
)
def test_an_agentic_workflow_leads_to_its_imports(box, text):
    box.write(".github/workflows/watch.md", f"---\non: daily\n{text}")
    box.write(".github/workflows/shared/a.md", f"---\nsteps:\n  - run: ls\n---\n{CLAIM}.\n")
    found = [(each["path"], each["rule"]) for each in box.findings("--ignore", "missing-frame")]
    assert found == [(".github/workflows/shared/a.md", "hardcoded-state")]


@pytest.mark.parametrize(
    ("name", "is_foreign", "leaves_placeholders"),
    [("payload.md", False, False), ("PROMPT.md", True, False), ("HEARTBEAT.md", True, True)],
)
def test_a_host_says_whether_it_is_known_to_fill_nothing(box, name, is_foreign, leaves_placeholders):
    host = payloadlint.parse(box.write(name, "Go.")).host
    assert (host.is_foreign, host.leaves_placeholders) == (is_foreign, leaves_placeholders)


def test_opencode_runs_a_query_with_no_space_before_it(box):
    box.write(".opencode/commands/a.md", "Open (!`gh pr list --limit 9`)\nMerge:!`gh pr merge 7`\nAnd !`ls`\n")
    listed = box.cli("check", "--list-queries", ".opencode/commands/a.md").stdout.splitlines()
    assert [line.partition(" ")[2] for line in listed] == ["gh pr list --limit 9", "gh pr merge 7", "ls"]
    assert [found["line"] for found in box.findings(".opencode/commands/a.md", "--select", "mutating-query")] == [2]


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("Go.\n```!\nls", "a.json:3:19: this query fence is never closed"),
        ("---\npayloadlint:\n  job: 1\n---\n", "a.json:3: unknown setting"),
        ("---\npayloadlint: [\n---\n", "a.json:3:"),
    ],
)
def test_an_error_in_a_prompt_is_placed_in_the_outer_file(box, prompt, message):
    box.write("a.json", json.dumps([{"prompt": prompt}], indent=1))
    assert message in box.cli("check", "a.json").stderr


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.json", '[{"id": "a\xa0b",\n\xa0"prompt": "Go"}]', "2:1"),
        ("a.toml", 'prompt\xa0= "Go"', "1:7"),
        ("crontab", '7\xa0* * * * claude -p "Go on"', "1:2"),
        ("a.yml", (STEP + "Go on").replace("  ", "\xa0\xa0"), "2:1"),
        ("payloadlint.toml", "jobs\xa0= 2", "1:5"),
    ],
)
def test_a_non_breaking_space_is_named_when_it_is_the_cause(box, name, text, place):
    box.write(name, text)
    box.write("payload.md", "")
    result = box.cli("check", name.replace("payloadlint.toml", "payload.md"))
    assert (result.exit_code, f"{name}:{place}: a non-breaking space" in result.stderr) == (2, True), result.stderr


def test_a_non_breaking_space_is_not_blamed_for_another_fault(box):
    box.write("a.json", '[{"prompt": "a\xa0b",}]')
    assert "invalid JSON" in box.cli("check", "a.json").stderr


@pytest.mark.parametrize(
    ("name", "text", "host"),
    [
        ("PROMPT.md", "Go.", "verbatim"),
        ("a/prompt_build.md", "Cycle: 3\nGo.", "verbatim"),
        ("Ralph-Task.MD", "Go.", "verbatim"),
        ("cron_prompt.txt", "Go.", "verbatim"),
        ("PROMPT.md", FRAME, "payloadlint"),
        ("PROMPT.md", "!ls", "payloadlint"),
        ("PROMPT.md", "---\npayloadlint: {jobs: 2}\n---\n", "payloadlint"),
        ("PROMPT.md", f"```\n{FRAME}!ls\n```", "payloadlint"),
        ("HEARTBEAT.md", "!ls", "verbatim"),
        ("prompt.payload.md", "Go.", "payloadlint"),
        ("notes.md", "Go.", "payloadlint"),
    ],
)
def test_the_host_of_a_loop_prompt(box, name, text, host):
    assert payloadlint.parse(box.write(name, text)).host.name == host


def test_a_skill_may_leave_its_frame_to_render(box):
    box.write("a.payload.md", "")
    (finding,) = box.findings("-", "--host", "skill", "--select", "missing-frame", stdin="!`ls`")
    assert "!`payloadlint render FILE`" in finding["help"]
    assert box.findings("-", "--host", "skill", stdin="!`payloadlint render a.payload.md`") == []


@pytest.mark.parametrize(
    ("job", "met"),
    [
        ({"prompt": "Read NOTES.md and act."}, True),
        ({"prompt": "Write a poem."}, False),
        ({"prompt": "Write a poem.", "script": "a.py"}, True),
        ({"prompt": "Write a poem.", "monitor_script": "a.py"}, True),
        ({"prompt": "Write a poem.", "monitor_url": "https://example.com"}, True),
        ({"prompt": "Write a poem.", "context_from": ["a1"]}, True),
        ({"prompt": "Write a poem.", "context_from": None}, False),
        ({"payload": {"message": "Write a poem."}, "trigger": {"script": "check()"}}, True),
        ({"payload": {"message": "Write a poem."}, "schedule": {"kind": "stream"}}, True),
    ],
)
def test_live_query_first_on_a_verbatim_host(box, job, met):
    assert (box.findings("-", "--select", "live-query-first", stdin=json.dumps([job])) == []) == met


def hook(box, tool="CronCreate", **call):
    result = box.cli("hook", stdin=json.dumps({"tool_name": tool, "tool_input": call, "cwd": str(box.work)}))
    assert result.exit_code == 0
    return json.loads(result.stdout)["hookSpecificOutput"] if result.stdout else {}


@pytest.mark.parametrize(
    "prompt", [CLAIM, f"/watch {CLAIM}", "!gh pr list", "Review PR 7.", "Summarise the queue from memory."]
)
@pytest.mark.parametrize("tool", ["CronCreate", "ScheduleWakeup"])
def test_the_hook_denies_with_a_way_to_rewrite(box, tool, prompt):
    answer = hook(box, tool, prompt=prompt)
    assert (answer["permissionDecision"], "Instead: " in answer["permissionDecisionReason"]) == ("deny", True)


def test_the_hook_gives_other_findings_as_context(box):
    assert list(hook(box, prompt="Write a poem.")) == ["hookEventName", "additionalContext"]


def test_the_hook_passes_what_does_not_recur(box):
    calls = [{"prompt": CLAIM, "recurring": False}, {"stop": True}, {"prompt": "<<autonomous-loop-dynamic>>"}]
    calls.append({"prompt": "__memory_dream__"})
    assert [hook(box, **call) for call in [*calls, {"prompt": "/review PR 7"}]] == [{}] * 5
    assert hook(box, "Bash", prompt=CLAIM) == {}


def test_the_hook_never_blocks_on_its_own_failure(box):
    assert {(box.cli("hook", "--nonsense", stdin=text).exit_code) for text in ("", "[", "[]", '{"tool_input": 3}')} == {
        0
    }
    box.write("payloadlint.toml", "nonsense = 1")
    assert hook(box, prompt=CLAIM) == {}


@pytest.mark.parametrize(
    ("path", "is_plain"),
    [("prompts/daily.md", True), ("routines/eod.md", True), ("docs/prompt-audio.md", True), ("notes/daily.md", False)],
)
def test_a_path_that_says_prompt_makes_a_bare_text_a_plain_one(box, path, is_plain):
    box.write(path, "Read STATUS.md and write the report.\n")
    assert (box.cli("check", path).exit_code, box.cli("check").exit_code) == (0 if is_plain else 1, 2)
