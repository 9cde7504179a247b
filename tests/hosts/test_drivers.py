import os
import threading

import pytest

import payloadlint
from tests.support import CLEAN, FRAME

CLAIM = "PR 41 is blocked"
STALE = f"Run `gh pr list` first.\n\n{CLAIM}.\n"
WORKFLOW = "on:\n  schedule: [{cron: '7 * * * *'}]\njobs:\n  watch:\n    steps:\n"


def loop(body, before=""):
    return f"#!/bin/bash\n{before}\nwhile true; do\n{body}\nsleep 60\ndone\n"


def places(box, *arguments):
    return [(found["path"], found["line"]) for found in box.findings("--select", "hardcoded-state", *arguments)]


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("cat jobs/triage.md | claude -p", ""),
        ("claude -p < jobs/triage.md > log 2>&1", ""),
        ("cd jobs && claude -p < triage.md | tee -a log", ""),
        ('claude -p "$(cat jobs/triage.md)" --model "$MODEL"', ""),
        ('claude -p "$(< jobs/triage.md)"', ""),
        ('claude -p "`cat jobs/triage.md`"', ""),
        ('claude -p "$(cat jobs/triage.md) Be brief today."', ""),
        ("claude -p @jobs/triage.md", ""),
        ("aider --yes-always --message-file jobs/triage.md", ""),
        ('out=$(timeout 600 npx @openai/codex exec "$TEXT" 2>&1) || true', "TEXT=$(cat jobs/triage.md)"),
        ('echo "$TEXT" | gemini', 'TEXT="$(cat "$F")"\nF=jobs/triage.md'),
        ('amp <<< "$TEXT"', "TEXT=$(cat jobs/triage.md)"),
        ('cat "$F" | claude', 'F="${1:-jobs/triage.md}"'),
        ('cat "$HERE/../jobs/triage.md" | claude', 'HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"'),
        ('cat "${0%/*}/../jobs/triage.md" | claude', ""),
        ('cat "$(git rev-parse --show-toplevel)/jobs/triage.md" | claude', ""),
        ('cat jobs/triage.md > "$T"; echo "Iteration $i" >> "$T"; claude -p < "$T"', "T=$(mktemp)"),
        ('{ echo "Iteration $i"; cat jobs/triage.md; } > /tmp/p.$$\nclaude -p "$(cat /tmp/p.$$)"', ""),
        ('cp jobs/triage.md "$T"; claude -p < "${T}"', "T=$(mktemp)"),
        ('sed "s/DAY/$(date)/" jobs/triage.md | claude -p', ""),
        ("envsubst < jobs/triage.md | claude -p", ""),
        ("cat jobs/triage.md | $AGENT", 'AGENT="${AGENT:-claude -p}"'),
        ('"${CALL[@]}"', 'CALL=(claude -p "$(cat jobs/triage.md)")'),
        ("tick jobs/triage.md", 'tick() { local file=$1; claude -p < "$file"; }'),
        ("text | agent -p", "text() { cat jobs/triage.md; }"),
        ("bash -lc 'cat jobs/triage.md | claude -p'", ""),
        ("cat <<EOF | claude -p\n$(cat jobs/triage.md)\nEOF", ""),
    ],
)
def test_a_looping_script_leads_to_its_prompt(box, body, before):
    box.git("init")
    box.write("bin/go.sh", loop(body, before))
    box.write("jobs/triage.md", STALE)
    assert places(box) == places(box, "bin/go.sh") == [("jobs/triage.md", 3)]
    assert "live-query-first" not in box.cli("check").stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("crontab", '7 * * * * cd /srv/gone && claude -p "$(cat jobs/triage.md)" >> log\n'),
        ("crontab", "F=jobs/triage.md\n-7 * * * * root cat $F | claude -p\n"),
        ("crontab", "@daily flock -n /tmp/lock bin/once.sh\n"),
        (
            ".github/workflows/a.yml",
            f"{WORKFLOW}      - run: |\n          claude -p --model ${{{{ x.y }}}} < jobs/triage.md",
        ),
        (".github/workflows/a.yml", f"{WORKFLOW}      - run: cat triage.md | claude\n        working-directory: jobs"),
        (".github/workflows/a.yml", f"{WORKFLOW}      - run: claude < $F\n        env: {{F: jobs/triage.md}}"),
        (".github/workflows/a.yml", f"{WORKFLOW}      - with: {{prompt_file: jobs/triage.md}}"),
        (".github/workflows/a.yml", f"{WORKFLOW}      - run: ./bin/once.sh"),
    ],
)
def test_a_scheduler_leads_to_its_prompt(box, name, text):
    box.write(name, text)
    box.write("bin/once.sh", "claude -p < jobs/triage.md\n")
    box.write("jobs/triage.md", STALE)
    assert places(box) == places(box, name) == [("jobs/triage.md", 3)]


@pytest.mark.parametrize(
    ("body", "before"),
    [
        (f'claude -p "Run \\"ls\\" for $i.\n{CLAIM}"', ""),
        (f"claude -p $'Run ls. {CLAIM}'", ""),
        (f"claude -p <<EOF\nRun \\`ls\\` for $i.\n{CLAIM}\nEOF", ""),
        (f"cat <<'EOF' | claude -p\nRun `ls`.\n{CLAIM}\nEOF", ""),
        ('claude -p "$TEXT"', f"TEXT=$(cat <<'EOF'\nRun `ls`.\n{CLAIM}\nEOF\n)"),
        ('claude -p "$TEXT"', f"read -r -d '' TEXT <<'EOF' || true\nRun `ls`.\n{CLAIM}\nEOF"),
        ('claude -p < "$T"', f'T=$(mktemp)\ncat > "$T" <<EOF\nRun ls.\n{CLAIM}\nEOF'),
        (f'claude -p "$(cat PROMPT.md) é. {CLAIM}"', ""),
        ('if x; then claude -p "$TEXT"; else codex exec "$TEXT"; fi', f"TEXT='Run ls. {CLAIM}'"),
    ],
)
def test_a_prompt_in_the_script_is_checked_in_place(box, body, before):
    box.write("PROMPT.md", "Read PLAN.md.")
    text = box.write("go.sh", loop(body, before)).read_text()
    (found,) = box.findings("--select", "hardcoded-state")
    assert text.split("\n")[found["line"] - 1][found["column"] - 1 : found["end_column"] - 1] == CLAIM


def test_a_prompt_in_a_workflows_environment(box):
    box.write("a.yml", f'{WORKFLOW}      - run: claude -p "$TEXT"\n        env:\n          TEXT: Run ls. {CLAIM}\n')
    assert places(box, "a.yml") == [("a.yml", 8)]


def test_each_file_that_a_variable_can_name_is_followed(box):
    box.write("go.sh", loop('claude < "$F"', 'if [ "$1" = plan ]; then F=a.md; else F=b.md; fi'))
    for name in ("a.md", "b.md"):
        box.write(name, STALE)
    assert places(box) == [("a.md", 3), ("b.md", 3)]


@pytest.mark.parametrize(
    "body",
    [
        "cat PROMPT.md notes.md | claude -p",
        'cat notes.md | claude -p "Summarise these notes"',
        'claude -p "Read PLAN.md and go on" --append-system-prompt "$(cat notes.md)"',
        "cat notes.md | grep claude",
        "echo claude < notes.md",
        "payloadlint render PROMPT.md | claude -p",
    ],
)
def test_data_is_not_taken_for_the_prompt(box, body):
    box.write("PROMPT.md", "Read PLAN.md.")
    box.write("notes.md", STALE)
    box.write("go.sh", loop(body))
    assert (box.cli("check").exit_code, places(box)) == (0, [])


@pytest.mark.parametrize(
    ("name", "head", "found"),
    [
        ("go.sh", "for i in $(seq 9); do", True),
        ("go.sh", "for ((i = 0; i < 9; i++)); do", True),
        ("go.sh", "until [ -f done ]; do", True),
        ("go.sh", "for f in src/*.py; do", False),
        ("go.sh", "while [ $n -lt $MAX_RETRIES ]; do", False),
        ("go.sh", "while read -r line; do", False),
        ("ralph-once.sh", "for f in src/*.py; do", True),
    ],
)
def test_a_search_takes_only_a_script_that_repeats(box, name, head, found):
    box.write("payload.md", CLEAN)
    box.write("a.md", STALE)
    box.write(name, f"{head}\nclaude -p < a.md\ndone\n")
    assert (bool(places(box)), bool(places(box, name))) == (found, True)


def test_a_call_before_the_loop_is_sent_only_once(box):
    box.write("go.sh", loop('claude -p "Read PLAN.md and go on"', f'claude -p "{CLAIM}, so plan around it"'))
    assert places(box, "go.sh") == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("go.sh", loop('claude -p "$(cat gone.md)"')),
        ("go.sh", loop('cat "$1" | claude -p')),
        ("go.sh", loop('claude -p "$TEXT"')),
        ("go.sh", loop("make-prompt | claude -p")),
        ("crontab", '@daily claude -p "Read PLAN.md and go on"\n@daily claude -p < /srv/gone/a.md\n'),
        (".github/workflows/a.yml", WORKFLOW + "      - with:\n          prompt: ${{ steps.a.outputs.text }}"),
    ],
)
def test_a_prompt_that_cannot_be_read_fails_a_named_driver_only(box, name, text):
    box.write("payload.md", CLEAN)
    box.write(name, text)
    named = box.cli("check", name, "payload.md", "--ignore", "missing-frame")
    assert (named.exit_code, box.cli("check").exit_code) == (2, 0)
    assert "cannot read the prompt" in named.stderr
    assert "No findings" not in named.stdout


def test_a_search_follows_no_driver_out_of_the_project_or_into_exclude(box):
    box.write("../outside.md", STALE)
    box.write("old/a.md", STALE)
    box.write("payload.md", CLEAN)
    box.write("payloadlint.toml", 'exclude = ["old/"]')
    box.write("go.sh", loop("claude < ../outside.md\nclaude < old/a.md"))
    assert (places(box), len(places(box, "go.sh"))) == ([], 2)


@pytest.mark.parametrize(("text", "line"), [(CLEAN, 7), (FRAME + "Read PLAN.md.", 2)])
def test_a_payload_that_a_driver_sends_as_it_is(box, text, line):
    box.write("payload.md", text)
    box.write("go.sh", loop('claude -p "$(cat payload.md)" --model opus'))
    (found,) = box.findings("--select", "inert-query")
    assert (found["path"], found["line"], found["severity"]) == ("payload.md", line, "error")
    line = "payloadlint run payload.md --every 60s -- claude -p {prompt} --model opus"
    assert found["help"].endswith(f"in place of the loop at go.sh:4 write: {line}")


def test_a_frame_that_the_driver_fills_is_not_inert(box):
    box.write("a.md", FRAME + "Read PLAN.md.")
    box.write("go.sh", loop('sed "s/<N>/$i/" a.md | claude -p'))
    assert box.findings("--select", "inert-query") == []


@pytest.mark.parametrize("name", ["loop.sh", "loop", "loop.rst"])
def test_only_markdown_and_text_are_fixed(box, name):
    text = loop('claude -p "Write a poem"') if name != "loop.rst" else "Write a poem.\n"
    box.write(name, text)
    assert not any(found["fixable"] for found in box.findings("--fix", "--unsafe-fixes", name))
    assert box.read(name) == text


def test_a_driver_on_a_pipe_is_read_once(box):
    box.write("a.md", STALE)
    os.mkfifo("pipe")
    threading.Thread(target=box.write, args=("pipe", "@daily claude < a.md\n"), daemon=True).start()
    assert places(box, "pipe") == [("a.md", 3)]


@pytest.mark.parametrize(
    "before",
    [
        "A=$B; B=$A",
        "f() { f; f; }; A=$(f)",
        "A0=x\n" + "".join(f"A{n + 1}=$A{n}$A{n}\n" for n in range(500)) + "A=$A500",
        'A="' + '$(echo "' * 300 + '")' * 300 + '"',
    ],
    ids=range(4),
)
def test_tangled_scripts_end(box, before):
    box.write("go.sh", loop('claude -p "$A" < "$A"', before))
    assert box.cli("check", "go.sh").exit_code == 2


def test_a_file_that_a_driver_sends_is_judged_alike_when_it_is_named(box):
    box.git("init")
    for name in ("z.md", "other.md"):
        box.write(name, STALE)
    box.write("go.sh", loop("claude < z.md"))
    assert box.findings("z.md") == box.findings()
    assert "live-query-first" in box.cli("check", "other.md").stdout


def test_a_drivers_prompt_is_listed_in_the_order_of_paths(box):
    for name in ("z.md", "PROMPT.md"):
        box.write(name, STALE)
    box.write("A.sh", loop("claude < z.md"))
    assert places(box) == [("PROMPT.md", 3), ("z.md", 3)]


@pytest.mark.parametrize("line", ["payloadlint run a.md -- claude -p", "payloadlint render a.md | claude -p"])
@pytest.mark.parametrize(("name", "form"), [("go.sh", loop("{}")), ("crontab", "@daily {}\n")])
def test_a_driver_that_uses_payloadlint_leads_to_a_payload(box, name, form, line):
    box.write("a.md", CLEAN)
    box.write(name, form.format(line))
    assert box.cli("check", name).output == "No findings in 1 file.\n"


def test_a_crontab_that_starts_no_agent_is_no_failure(box):
    box.write("backup.sh", "tar cf a.tar .\n")
    box.write("crontab", "@daily ./backup.sh\n")
    result = box.cli("check", "crontab")
    assert (result.exit_code, result.stdout) == (0, "No prompt to check in 1 file.\n")


def test_the_api_follows_a_driver(box):
    box.write("a.md", STALE)
    found = payloadlint.check(box.write("go.sh", loop("claude < a.md")), select=["hardcoded-state"])
    assert [os.path.basename(finding.path) for finding in found] == ["a.md"]


@pytest.mark.parametrize(
    ("lead", "is_the_prompt"),
    [("Follow these instructions:", True), ("Iteration $i of 10.", True), ("Summarise this report:", False)],
)
def test_a_few_words_may_introduce_the_prompt(box, lead, is_the_prompt):
    box.write("task.md", STALE)
    box.write("go.sh", loop(f'claude -p "{lead} $(cat task.md)"'))
    assert [found["path"] for found in box.findings("go.sh", "--select", "hardcoded-state")] == [
        "task.md"
    ] * is_the_prompt


def test_text_that_is_added_under_a_condition_is_not_checked(box):
    note, call = f'note="Take care. {CLAIM}."', 'claude -p "$(cat PROMPT.md) $note"'
    box.write("PROMPT.md", "Read PLAN.md.\n")
    box.write("go.sh", loop(f"{note}\n{call}"))
    assert places(box) == [("go.sh", 4)]
    box.write("go.sh", loop(f"if blocked; then {note}; fi\n{call}"))
    assert places(box) == []


def test_a_variable_is_no_stale_value(box):
    box.write("go.sh", loop('claude -p "Carry on with the work.\n\nPrevious commits: $commits"'))
    assert places(box) == []


@pytest.mark.parametrize(("body", "expected"), [('"$@" || "$@"', [("go.sh", 4)]), ('command -v "$1"', [])])
def test_a_function_wraps_an_agent_only_if_it_runs_its_arguments(box, body, expected):
    box.write("go.sh", loop(f'helper codex "{CLAIM}"', f"helper() {{ {body}; }}"))
    box.write("PROMPT.md", "Read PLAN.md.\n")
    assert places(box) == expected
