"""`check --list-loops`. Its line is pasted into bash, and must call a stand-in agent as the driver itself does."""

import json
import shlex
import subprocess

import pytest

from tests.hosts.test_drivers import WORKFLOW
from tests.support import CLEAN, PROGRAM, TOKEN

TEXT = "Read PLAN.md and do one task. When none is left, say <promise>COMPLETE</promise>."
CALL = "claude -p < PROMPT.md"
RALPH = """#!/bin/bash
MAX=${1:-3}
MODEL="${MODEL:-opus}"
PAUSE=0.01
HERE="$(cd "$(dirname "$0")" && pwd)"
FLAGS=(--model "$MODEL" --allowedTools Read "Bash(git commit *)")
for i in $(seq 1 $MAX); do
  OUT=$(MODE=ci timeout 600 claude "${FLAGS[@]}" -p "$(cat "$HERE/PROMPT.md")" 2>&1 | tee log) || true
  if echo "$OUT" | grep -q "COMPLETE"; then
    exit 0
  fi
  sleep "$PAUSE"
done
"""


@pytest.fixture(autouse=True)
def project(box):
    box.git("init")
    box.write("PROMPT.md", TEXT)
    box.program("payloadlint", f'exec {shlex.join(PROGRAM)} "$@"')


def loops(box, *arguments):
    return box.json_lines("check", "--list-loops", *arguments)[0]["loops"]


def calls_made(box, code, done_at=0):
    """Run shell code, and return the folder, MODE and arguments of each call of the agent that got the prompt."""
    record = box.root / "calls"
    record.write_text("")
    script = f"""
    got=$(cat); words=()
    for word in "$@"; do case $word in *"do one task"*) got=$word; words+=(PROMPT);; *) words+=("$word");; esac; done
    [[ $got == *"do one task"* ]] || exit 1
    (IFS='|'; echo "$PWD|$MODE|${{words[*]}}") >> {record}
    echo worked; [ $(wc -l < {record}) != {done_at} ] || echo '<promise>COMPLETE</promise>'
    """
    for name in ("claude", "codex"):
        box.program(name, script)
    subprocess.run(["bash", "-c", code], stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    return record.read_text().splitlines()


@pytest.mark.parametrize(("done_at", "count"), [(0, 3), (2, 2)])
def test_the_line_for_a_ralph_script_has_its_flags_stop_word_and_cap(box, done_at, count):
    box.write("ralph.sh", RALPH)
    (loop,) = loops(box)
    assert loop["run"] == (
        "MODE=ci payloadlint run PROMPT.md --every 0.01s --stop-on '<promise>COMPLETE</promise>' --stop-after 3 "
        '--timeout 600s -- claude --model opus --allowedTools Read "Bash(git commit *)" -p {prompt}'
    )
    theirs = calls_made(box, "bash ralph.sh", done_at)
    assert (calls_made(box, loop["run"], done_at), len(theirs)) == (theirs, count)


@pytest.mark.parametrize(
    ("name", "form", "command"),
    [
        ("crontab", "7 * * * * {}\n", 'cd jobs && claude -p "$(cat triage.md)" --max-turns 5 >> log 2>&1'),
        ("crontab", "7 * * * * {}\n", "bash -c 'cat jobs/triage.md | codex exec --full-auto -'"),
        (".github/workflows/a.yml", WORKFLOW + "      - run: {}\n", "codex exec --json - < jobs/triage.md"),
    ],
)
def test_the_line_for_a_scheduled_command(box, name, form, command):
    (box.work / "PROMPT.md").rename(box.write("jobs/triage.md", ""))
    box.write(name, form.replace("{}", command))
    (loop,) = loops(box)
    assert (loop["prompt"], loop["when"]) == ("jobs/triage.md", "7 * * * *")
    theirs = calls_made(box, command)
    assert (calls_made(box, loop["run"]), len(theirs)) == (theirs, 1)


@pytest.mark.parametrize(
    "script",
    [
        "for i in {1..4}; do CALL; done",
        "for i in 1 2 3; do CALL; done",
        'for i in $(seq "${N:-4}"); do CALL; done',
        "N=4; for ((i = 0; i < N; i++)); do CALL; done",
        "for ((i=1; i<=${1:-4}; i++)); do CALL; done",
        "i=1; while [ $i -le 4 ]; do CALL; i=$((i + 1)); done",
        "i=0; until [[ $i -ge 4 ]]; do ((i += 1)); CALL; done",
        "i=0; while :; do [ $i -ge 4 ] && break; CALL; i=$((i+1)); done",
        "i=0; while :; do i=$((i+1)); if (( i > 4 )); then exit 0; fi; CALL; done",
        'N=4; i=0; while :; do CALL; i=$((i+1)); if [ "$N" -gt 0 ] && [ "$i" -ge "$N" ]; then break; fi; done',
        "N=4\nwhile [ $# -gt 0 ]; do case $1 in -n) N=$2; shift;; esac; shift; done\nfor i in $(seq $N); do CALL; done",
        'if [ -n "$1" ]; then N=$1; else N=4; fi; for i in $(seq $N); do CALL; done',
        "try() { for t in 1 2; do CALL && return; done; }; for i in $(seq 4); do try; done",
    ],
)
def test_the_cap_is_the_number_of_calls_that_the_script_makes(box, script):
    box.write("go.sh", script.replace("CALL", CALL))
    (loop,) = loops(box)
    assert f"--stop-after {len(calls_made(box, 'bash go.sh'))} " in loop["run"]


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ('R=$(CALL); [[ "$R" == *"ALL DONE"* ]] && break', "--stop-on 'ALL DONE' "),
        ('W=FINISHED; CALL | tee "$LOG"; if grep -qF "$W" "$LOG"; then break; fi', "--stop-on FINISHED "),
        ("if CALL | grep -q '^DONE$'; then exit; fi", "--stop-on DONE "),
        ("R=$(CALL); case $R in *DONE*) break;; esac", "--stop-on DONE "),
        ("CALL; grep -q DONE PLAN.md && break", ""),
        ("CALL > log; if ! grep -q MORE log; then break; fi", ""),
        ("CALL > log; if grep -q BLOCKED log; then break; fi", ""),
        ("CALL > log; if grep -qE 'DONE|OVER' log; then break; fi", ""),
        ("CALL || n=$((n+1)); [ $n -ge 3 ] && break", ""),
    ],
)
def test_a_stop_word_is_fixed_text_in_the_reply_and_other_endings_are_noted(box, body, options):
    box.write("go.sh", f"while true; do\n{body.replace('CALL', CALL)}\ndone\n")
    (loop,) = loops(box)
    assert loop["run"] == f"payloadlint run PROMPT.md --every 0s {options}-- claude -p"
    assert any("other ways to end" in note for note in loop["notes"]) == (not options)


@pytest.mark.parametrize(
    ("before", "call", "agent"),
    [
        ("", "npx @openai/codex exec -", "npx @openai/codex exec -"),
        ("", "docker sandbox run claude -p", "docker sandbox run claude -p"),
        ('A="${A:-claude -p}"; MORE=""', '$A $MORE "$@"', "claude -p"),
        ("", 'claude -p --model "$MODEL"', 'claude -p --model "${MODEL:?}"'),
        ("M=a; if [ -f big ]; then M=b; fi", "claude -p --model $M", "claude -p --model ${M:?}"),
        ("F=(-p); if [ -f big ]; then F+=(--verbose); fi", 'claude "${F[@]}"', "YOUR-AGENT"),
        ("F=(-p); F+=(--verbose)", 'claude "${F[@]}"', "claude -p --verbose"),
        ('jailed() { firejail "$@"; }', "jailed claude -p", "YOUR-AGENT"),
        ("", 'claude -p --model "$1"', "YOUR-AGENT"),
    ],
)
def test_the_agents_command_is_never_guessed(box, before, call, agent):
    box.write("go.sh", f"{before}\nwhile :; do cat PROMPT.md | {call}; done\n")
    assert [loop["run"].partition(" -- ")[2] for loop in loops(box)] == [agent]


@pytest.mark.parametrize(
    ("step", "agent"),
    [
        ("run: claude --model ${{ env.M }} < PROMPT.md\n        env: {M: opus}", "claude --model opus"),
        ("run: claude --model ${{ inputs.model }} < PROMPT.md", "YOUR-AGENT"),
        ("uses: openai/codex-action@v1\n        with: {prompt-file: PROMPT.md}", "YOUR-AGENT"),
        (
            "uses: anthropics/claude-code-action@v1\n"
            "        with: {prompt_file: PROMPT.md, claude_args: '--allowedTools Bash(gh:*)'}",
            "claude -p --allowedTools 'Bash(gh:*)'",
        ),
    ],
)
def test_the_agent_of_a_workflow(box, step, agent):
    box.write(".github/workflows/a.yml", f"{WORKFLOW}      - {step}\n")
    assert [loop["run"] for loop in loops(box)] == [f"payloadlint run PROMPT.md -- {agent}"]


def test_the_user_in_a_system_crontab_is_no_part_of_the_command(box):
    box.write("cron.d/work", f"@daily deploy {CALL}\n")
    assert [loop["run"] for loop in loops(box, "cron.d/work")] == ["payloadlint run PROMPT.md -- claude -p"]


def test_an_agent_in_a_container_is_not_taken_out_of_it(box):
    box.write("crontab", f"@daily docker run box sh -c '{CALL}'\n")
    assert [loop["run"] for loop in loops(box)] == ["payloadlint run PROMPT.md -- YOUR-AGENT"]


def test_each_mode_of_a_script_has_its_own_values(box):
    box.write("PROMPT_plan.md", TEXT)
    modes = 'if [ "$1" = plan ]; then F=PROMPT_plan.md; M=opus; N=${2:-2}; else F=PROMPT.md; M=haiku; N=9; fi'
    box.write("go.sh", f'{modes}\nfor i in $(seq $N); do claude --model $M < "$F"; sleep 5m; done\n')
    assert [loop["run"] for loop in loops(box)] == [
        "payloadlint run PROMPT.md --every 5m --stop-after 9 -- claude --model haiku",
        "payloadlint run PROMPT_plan.md --every 5m --stop-after 2 -- claude --model opus",
    ]


def test_the_loop_may_be_in_another_script(box):
    box.write("once.sh", CALL)
    box.write("ralph.sh", "for i in $(seq 7); do\n  ./once.sh | grep -q DONE && break\n  sleep 2\ndone\n")
    (loop,) = loops(box)
    assert loop["sender"] == "once.sh:1, started by ralph.sh:2"
    assert loop["run"] == "payloadlint run PROMPT.md --every 2s --stop-on DONE --stop-after 7 -- claude -p"


def test_the_text_says_what_is_known_and_what_is_not(box):
    box.write("a.md", CLEAN)
    box.write("crontab", "@daily payloadlint run a.md -- claude -p\n@hourly make-prompt | claude -p\n")
    box.write("go.sh", f"for i in $(seq $1); do\n  {CALL}\n  git push\n  sleep $PAUSE\ndone\n")
    box.write("HEARTBEAT.md", TEXT)
    assert box.cli("check", "--list-loops").stdout == (
        "HEARTBEAT.md\n"
        "  sent by: the heartbeat of OpenClaw or a similar host\n"
        "  guard:   payloadlint run HEARTBEAT.md -- YOUR-AGENT\n\n"
        "PROMPT.md\n"
        "  sent by: go.sh:2\n"
        "  when:    in a loop\n"
        "  to:      claude\n"
        "  guard:   payloadlint run PROMPT.md --every DURATION -- claude -p\n"
        "  note:    The pause is not known, so replace DURATION.\n"
        "  note:    The script's cap is not known; give one with --stop-after.\n"
        "  note:    The script's loop also runs git.\n\n"
        "a.md\n"
        "  sent by: crontab:1\n"
        "  when:    @daily\n"
        "  to:      payloadlint\n\n"
        "crontab:2: not followed: cannot read the prompt that the agent is handed, `make-prompt`; "
        "if it is in a file, check that with --host verbatim\n"
        "Found 3 loops.\n"
    )


def test_a_loop_script_whose_call_is_hidden_in_a_string_is_not_passed_over_in_silence(box):
    box.write("ralph.sh", '# claude -p\nwhile :; do\n  tmux send-keys "claude -p < PROMPT.md" Enter\ndone\n')
    (listing,) = box.json_lines("check", "--list-loops")
    assert [(each["path"], each["line"]) for each in listing["unfollowed"]] == [("ralph.sh", 3)]


def test_a_ralph_state_file_gives_its_own_cap_and_stop_word(box):
    box.write(".claude/ralph-loop.local.md", f'---\nmax_iterations: 20\ncompletion_promise: "OVER"\n---\n{TEXT}')
    (loop,) = loops(box, ".claude")
    assert loop["run"].endswith("--every 0s --stop-on '<promise>OVER</promise>' --stop-after 20 -- YOUR-AGENT")


@pytest.mark.parametrize("format_", ["text", "json"])
def test_a_secret_in_the_command_is_masked(box, format_):
    box.write("crontab", f"@daily GH_TOKEN={TOKEN} {CALL}\n")
    printed = box.cli("check", "--list-loops", "--format", format_).stdout
    assert ("GH_TOKEN=" in printed, TOKEN in printed) == (True, False)


def test_a_file_that_cannot_be_read_fails_the_listing(box):
    box.write("cron/jobs.json", '{"jobs": [{"prompt": ')
    result = box.cli("check", "--list-loops", "--format", "json")
    assert (result.exit_code, len(json.loads(result.stdout)["loops"])) == (2, 1)


@pytest.mark.parametrize(
    ("file", "script"),
    [
        ("PROMPT.md", "for i in 1 2; do codex exec --json - < PROMPT.md; done"),
        ("go.sh", f"for i in 1 2; do codex exec --json '{TEXT}'; done"),
    ],
)
def test_rewrite_ends_with_the_same_line(box, file, script):
    box.write("go.sh", script.replace("1 2;", "1 2 3;"))
    listed = next(loop["run"] for loop in loops(box) if loop["prompt"] == file)
    line = box.cli("rewrite", file, "-o", "a.payload.md").stderr.splitlines()[-1].partition(":")[2].strip()
    assert line == listed.replace("FILE", "a.payload.md").replace("PROMPT.md", "a.payload.md")
    assert calls_made(box, line) == calls_made(box, "bash go.sh") != []


def test_rewrite_names_no_agent_when_no_driver_is_in_sight(box):
    assert box.cli("rewrite", "PROMPT.md", "-o", "a.md").stderr.endswith("payloadlint run a.md -- YOUR-AGENT\n")
