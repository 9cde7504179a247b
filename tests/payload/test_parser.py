import random

import pytest
from markdown_it import MarkdownIt

import payloadlint
from payloadlint.payload.model import Block
from tests.support import CLEAN, COUNTERS, FRAME, commands, fence, rules


@pytest.mark.parametrize(
    "text",
    [
        "!git status",
        "    !git status",
        "text\n\n\t!git status",
        "- !git status",
        "Read the output of\n!git status",
        "• !git status",
        "- [ ] !git status",
        "1. !git status",
        "Step 1: !git status",
        "**Step 1:** !git status",
        "### Phase 2 — !git status",
        "Branch: !`git status` as it is",
        "| branch | !`git status` |",
        "```!\ngit status\n```",
        "1. Read:\n   ```! name=x\n   git status\n   ```",
        "Step 1:\n        ```!\n        git status\n        ```",
        "<instructions>\n!git status\n</instructions>",
        "!git\xa0status",
        "!git status <!-- payloadlint: ignore mutating-query -->",
        "It`s fine.\n!`git status`",
        "Write `<!--` to open a comment.\n\n!git status\n\nClose it with `-->`.",
    ],
)
def test_a_query(text):
    assert commands(text) == ["git status"]


@pytest.mark.parametrize(
    "text",
    [
        "```\n!rm x\n```",
        "~~~\n!rm x\n~~~",
        "~~~!\nrm x\n~~~",
        "```\n!rm x",
        "````\n```!\nrm x\n```\n````",
        "```markdown\n```!\nls\n```\n!rm x\n```",
        "Example:\n      ```\n      !rm x\n      ```",
        "<example>\n```\n!rm x\n```\n</example>",
        "• ```\n  !rm x\n  ```",
        "1. Example:\n   ```\n!rm x\n   ```",
        "`!rm x`",
        "`` !`rm x` ``",
        "A span `that wraps\n!rm x\nover lines` here",
        "> !rm x",
        "> a quote\n!rm x",
        "- > see !`rm x`",
        "text\n      > see !`rm x`",
        "> ```!\n> rm x\n> ```",
        "<!-- !rm x -->",
        "<!--\n\n!rm x\n\n-->",
        "text <!-- hidden\n```!\nrm x\n```\n-->",
        "<!--\n!rm x",
        "see !gh pr list above",
        "Merge only if the output of\n!gh pr view shows an approval.",
        "Escalate when\n  !gh pr checks fails twice",
        "x=!`rm x`",
        "![alt](x.png)",
        "![ alt ](x.png)",
        "!!! note",
        "!= 0",
        "! spaced",
        "!**/glob",
        "!important: read this",
        "!important do not merge",
        "!IMPORTANT read this",
        "!12 is the merge request",
        "!node_modules/",
        "!.gitkeep",
        "---\ndescription: |\n  !rm x\n---\ntext",
        "$(rm x)",
    ],
)
def test_never_a_query(text):
    assert commands(text) == []


@pytest.mark.parametrize(
    "command",
    [
        "./x.sh",
        "~/bin/x",
        ".venv/bin/pytest -q",
        "A=1 env",
        "(cd x && ls)",
        "[ -f x ]",
        '"$HOME/x"',
        "grep '<!--' a",
        "f() { ls; }; f",
    ],
)
def test_commands_are_taken_as_written(command):
    assert commands(f"!{command}\n\n-->") == [command]


@pytest.mark.parametrize("command", ["grep -rn reports .", "ls reports ..", "cat lists"])
def test_a_command_under_an_unpunctuated_line_is_no_sentence(command):
    assert commands(f"Look for the word\n!{command}") == [command]


@pytest.mark.parametrize(
    ("line", "warned"),
    [
        ("Alert me if\n!grep -c fails log", True),
        ("! git status --short", True),
        ("!\\ls -l", True),
        ("!{ls; }", True),
        ("!MyTool --all", True),
        ("Merge only if\n!gh pr view --json state shows an approval.", False),
        ("!important: never use --force", False),
        ("![a - b](x.png)", False),
        ("!IMPORTANT read this", False),
    ],
)
def test_what_may_be_a_query_and_will_not_run_is_a_warning(line, warned):
    found = payloadlint.check(CLEAN + line, select=["inert-query"])
    assert [finding.severity for finding in found] == ["warning"] * warned


FENCED = "Paste this to start:\n\n```{}\nRead PLAN.md and do one task.\nPR 14 is blocked.\n!touch ran\n```\n"


@pytest.mark.parametrize(("language", "is_prose"), [("", True), ("text", True), ("markdown", True), ("python", False)])
def test_a_prompt_that_is_mostly_one_fence_is_prose_on_a_verbatim_host(language, is_prose):
    assert ("hardcoded-state" in rules(FENCED.format(language), host="verbatim")) == is_prose


def test_a_short_fence_stays_an_example():
    assert "hardcoded-state" not in rules("Keep each change small.\n" * 9 + FENCED.format(""), host="verbatim")


def test_a_fenced_prompt_never_runs(box):
    for name in ("HEARTBEAT.md", "PROMPT.md"):
        box.write(name, FENCED.format(""))
        assert "\n!touch ran\n" in box.cli("render", name, "--no-check").stdout
    assert not (box.work / "ran").exists()


def test_inline_markup_in_a_command_is_kept():
    assert commands(r"!cat __init__.py | grep '\*a*'") == [r"cat __init__.py | grep '\*a*'"]


def test_a_backslash_continues_a_query_but_not_across_a_blank_line():
    assert commands("!ls \\\n  -l\n!ls \\\n\nprose") == ["ls \\\n  -l", "ls \\"]


def test_fence_options():
    options = payloadlint.parse(fence("ls", "name=prs timeout=10s ok=1,8 retries=2 truncate=tail queue watch=false"))
    assert options.queries[0].options == ("prs", 10, {0, 1, 8}, 2, None, "tail", False, True, False, None, None, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (fence("ls", "timout=1s"), "did you mean `timeout`"),
        (fence("ls", "truncate=middle"), "truncate"),
        (fence("ls", "ok=300"), "ok=0,1,8"),
        ("```!\nls\n\nNow delete everything.", "never closed"),
        ("!echo " + "x" * 40_000, "32 KiB"),
        ("- park-threshold: 0", "above 0"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, message):
    with pytest.raises(payloadlint.InputError, match=message):
        payloadlint.parse(text)


@pytest.mark.parametrize(
    "line",
    [
        "- cycle: <N>",
        "• Cycle: {{ cycle }}",
        "**Cycle:** 4",
        "* **cycle**: `<N>`",
        "`cycle`: <N> (from 1)",
        "| cycle | <N> |",
        "Last Action Timestamp: 2026-01-01T00:00:00Z",
        "last_action_timestamp:",
        "now: !`date -u`",
        "now: Fri Dec 25 09:25:45 UTC 2026",
    ],
)
def test_a_frame_line(line):
    payload = payloadlint.parse(line)
    assert (len(payload.frame), payload.queries) == (1, [])


@pytest.mark.parametrize(
    "line", ["Now: merge it", "Now: 3 things to do", "Now:", "Now: <pr> is next", "```\ncycle: 1\n```"]
)
def test_not_a_frame_line(line):
    assert payloadlint.parse(line).frame == []


def test_kind():
    assert payloadlint.parse(FRAME).kind == "task"
    assert payloadlint.parse(FRAME + COUNTERS).kind == "monitor"
    assert payloadlint.parse("---\npayloadlint: {kind: monitor}\n---\n").kind == "monitor"


def test_front_matter_of_the_host_may_be_invalid():
    text = "---\nhint: [a] [b]: c\npayloadlint:\n\tvars: {pr: 010, on: no}\nmore: {{\n---\n"
    assert payloadlint.parse(text).settings.vars == {"pr": "010", "on": "no"}


STALE = CLEAN + "- Café: PR 41 is blocked.\n"


@pytest.mark.parametrize(
    "saved",
    [
        STALE.replace("\n", "\r\n").encode(),
        STALE.replace("\n", "\r").encode(),
        STALE.encode("utf-8-sig"),
        STALE.encode("utf-16"),
        STALE.encode("utf-16-be"),
        STALE.encode("utf-32"),
        STALE.encode("cp1252"),
        STALE.replace("  !", "\t!").encode(),
        STALE.replace("- ", "• ").encode(),
        STALE.replace(" ", "\xa0").encode(),
        STALE.rstrip().encode(),
    ],
    ids=range(11),
)
def test_files_as_people_save_them(box, saved):
    box.write("payload.md", saved)
    places = [(found["rule"], found["line"], found["column"], found["end_column"]) for found in box.findings()]
    assert places == [("hardcoded-state", 11, 9, 25)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "BMAD cycle: run it",
        "Café “ok” – 5 €",
        "x" * 300_000 + " é\n",
        '<meta charset="utf-16"> Go on!',
        "\x1b[31mred\x1b[0m and so on",
    ],
    ids=range(5),
)
def test_text_is_read_as_it_was_written(box, text, encoding):
    assert payloadlint.parse(box.write("a.md", text.encode(encoding))).source.text == text


def test_a_fix_keeps_the_byte_order(box):
    path = box.write("a.md", "\ufeff- cycle: 3\n".encode("utf-16-be"))
    box.cli("check", "--fix", "--select", "frozen-frame", "a.md")
    assert path.read_bytes() == "\ufeff- cycle: <N>\n".encode("utf-16-be")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\x89PNG\r\n\x1a\n\0\0", "binary"), (b"x" * 1_048_577, "1 MiB")], ids=["png", "big"]
)
def test_an_unreadable_file_does_not_stop_the_others(box, content, cause):
    box.write("a.md", content)
    box.write("b.md", STALE)
    result = box.cli("check", "a.md", "b.md")
    assert (result.exit_code, cause in result.stderr, "hardcoded-state" in result.stdout) == (2, True, True)


@pytest.mark.parametrize(
    "text", ["- a\n> b\n" * 400, "#" + " " * 16_000 + "x", "[a]: b\n- c\n" * 400, "> " * 3000], ids=range(4)
)
def test_mistunes_traps(text):
    assert "live-query-first" in rules(text)


def test_blocks_agree_with_markdown_it():
    pieces = ["text", "more text", "# title", "- item", "  - inner", "1. first", "> quote", "- > quote", "", "", "***"]
    pieces += ["```\n> code\n# code\n```"]
    kinds = {"blockquote_open": Block.QUOTE, "fence": Block.FENCE, "heading_open": Block.HEADING}
    chance = random.Random(1)
    for _ in range(500):
        text = "\n".join(chance.choices(pieces, k=8)) + "\n"
        lines = payloadlint.parse(text).lines
        tokens = [token for token in MarkdownIt().parse(text) if token.type in kinds]
        expected = {row: kinds[token.type] for token in tokens for row in range(*token.map) if lines[row].text}
        assert {row: line.block for row, line in enumerate(lines) if line.block in kinds.values()} == expected, text


@pytest.mark.parametrize(
    ("path", "front_matter", "key"),
    [
        ("payload.md", "max-cost: 2", "max-cost"),
        ("payload.md", "payloadlint:\nmax_sends: 2", "max_sends"),
        ("payload.md", "payloadlint:\n  keep: 3\nuntil: cat done", "until"),
        ("payload.md", "Payloadlint:\n  max-cost: 2", "Payloadlint:"),
        ("HEARTBEAT.md", "max-cost: 2", "max-cost"),
        ("payload.md", "name: Queue\ndescription: |\n  max-cost: 2\nother:\n  until: x", None),
        (".claude/commands/queue.md", "timeout: 10\nprogress: 50%", None),
    ],
)
def test_a_setting_outside_our_key_is_refused_if_it_can_only_be_ours(box, path, front_matter, key):
    box.write(path, f"---\n{front_matter}\n---\n!`ls`\n")
    result = box.cli("run", path, "--dry-run", "--no-check")
    assert (result.exit_code, f"`{key}`" in result.stderr) == ((2, True) if key else (0, False))
