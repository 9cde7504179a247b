import pytest

import payloadlint
from tests.support import CLEAN, front_matter


def unfilled(text, host=None):
    findings = payloadlint.check(text, host=host, select=["unfilled-placeholder"])
    return [text.split("\n")[each.line - 1][each.column - 1 : each.end_column - 1] for each in findings]


@pytest.mark.parametrize("host", ["payloadlint", "skill"])
@pytest.mark.parametrize(
    ("line", "slot"),
    [
        ("Title the report {{date}}.", "{{date}}"),
        ("Title the report $(date +%F).", "$(date +%F)"),
        ("Write a brief for {{ team }}.", "{{ team }}"),
        ("- The branch is $(git branch --show-current).", "$(git branch --show-current)"),
    ],
)
def test_in_prose(line, slot, host):
    assert unfilled(line, host) == [slot]


@pytest.mark.parametrize(
    "line",
    [
        "Save it with `cp notes.md notes-$(date +%F).md`, and answer as `<number>: <title>`.",
        "Run cp notes.md notes-$(date +%F).md first.",
        "Reply with PR {{number}} is ready.",
        'Post "Deployed {{version}}" in the channel.',
        "Use this format:\n- Title: {{title}}",
        "```\nDate: {{date}}\n```",
        "The workflow reads ${{ github.sha }}.",
        "It is {{ now }}, and the last tick was at {{timestamp}}.",
        "Write to <name> about <topic>.",
        "!ls <folder>\n\nTidy {{ folder }}.",
    ],
)
def test_what_is_filled_or_is_the_agents_to_fill(line):
    assert unfilled(CLEAN + line) == []


def test_a_value_in_the_settings_fills_it_only_where_we_render():
    text = front_matter(vars={"team": "web"}) + "Brief {{team}}."
    assert (unfilled(text), unfilled(text, "skill")) == ([], ["{{team}}"])


@pytest.mark.parametrize(
    ("name", "driver", "count"),
    [
        ("PROMPT.md", "", 0),
        ("PROMPT.md", "sed s/{{PASS}}/1/ PROMPT.md | claude -p", 0),
        ("PROMPT.md", "claude -p < PROMPT.md", 1),
        ("HEARTBEAT.md", "", 1),
    ],
)
def test_another_sender_must_be_known_not_to_fill_it(box, name, driver, count):
    box.write(name, "This is pass {{PASS}}.")
    box.write("loop.sh", f"while true; do\n  {driver or 'date'}\ndone\n")
    assert len(box.findings("--select", "unfilled-placeholder")) == count


@pytest.mark.parametrize(
    ("command", "slots"),
    [
        ("gh pr view <pr> -R <repo>", ["<pr>", "<repo>"]),
        ("gh api repos/<repo>/pulls", ["<repo>"]),
        ('gh issue list --search "<topic>"', ["<topic>"]),
        ("grep -c '<div>' index.html", []),
        ("git log --format='%an <none> %s'", []),
        ("docker ps --format {{json}}", []),
    ],
)
def test_in_a_command_that_the_host_runs_as_it_stands(command, slots):
    assert unfilled(f"!`{command}`", "skill") == slots
    assert unfilled(f"!`{command}`") == unfilled(f"Run `{command}`.", "skill") == []


def test_gemini_fills_its_arguments(box):
    box.write(".gemini/commands/a.toml", 'prompt = "Look at {{args}} on {{date}}."')
    (finding,) = box.findings(".gemini/commands/a.toml", "--select", "unfilled-placeholder")
    assert "{{date}}" in finding["message"]


def test_a_shell_fills_the_prompt_that_is_written_in_a_crontab(box):
    box.write("crontab", '0 9 * * * claude -p "Today is $(date -I). Read the inbox."\n')
    assert box.findings("crontab", "--select", "unfilled-placeholder") == []
