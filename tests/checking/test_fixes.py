import pytest

from tests.support import CLEAN, COUNTERS, FRAME

QUERY = "\n!git status\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("!ls\n", f"{FRAME}\n!ls\n"),
        ("---\nname: x\n---\n!ls", f"---\nname: x\n---\n{FRAME}\n!ls"),
        (
            "* **now:** `2026-01-01`\n* **cycle:** `7`" + QUERY,
            "* **now:** `$(date -Iseconds)`\n* **cycle:** `<N>`\n* **last-action-timestamp:** `<ISO-8601>`" + QUERY,
        ),
        (
            "| now | <x> |\n| cycle | <N> |\n" + QUERY,
            "| now | <x> |\n| cycle | <N> |\n| last-action-timestamp | <ISO-8601> |\n" + QUERY,
        ),
        (FRAME + "!gh pr view acme/app 12 --json url", FRAME + "!gh pr view 12 -R acme/app --json url"),
        (FRAME + "!gh pr list --json url | wc -l", FRAME + "!gh pr list --json url --limit 100000 | wc -l"),
        (
            FRAME + "!gh pr list --json 'url'\nIf isDraft or baseRefName is set, stop.",
            FRAME + "!gh pr list --json 'url,isDraft,baseRefName' --limit 100000\n"
            "If isDraft or baseRefName is set, stop.",
        ),
        (CLEAN + "PR 41 is blocked.", CLEAN + "PR 41 is blocked."),
        (FRAME + "Step 1: run `git status`.", FRAME + "Step 1: run `git status`."),
        (FRAME + "!sh -c 'gh pr list'", FRAME + "!sh -c 'gh pr list'"),
    ],
    ids=range(10),
)
def test_safe_fixes(box, before, after):
    box.write("payload.md", before)
    for _ in range(2):
        box.cli("check", "--fix")
        assert box.read("payload.md") == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Step 1: think\nStep 2: act\n  - !git status\nGo.\n", "Step 1: think\n!git status\nStep 2: act\nGo.\n"),
        ("Step 1: think\nStep 2: !git status\n", "Step 1: think\n!git status\n"),
        ("1. Think.\n2. !git status\n3. Act.\n", "1. Think.\n!git status\n3. Act.\n"),
        ("## Step 1\nHm.\n\n## Step 2\n\n!ls\n\n## Step 3\nGo.\n", "## Step 1\n!ls\nHm.\n\n## Step 3\nGo.\n"),
        ("Step 1: think\nStep 2: !ls\nGo.\n", "Step 1: think\n!ls\nStep 2: \nGo.\n"),
        ("Step 1: run `tail -f log`.\n", "Step 1: run `tail -f log`.\n"),
        ("Step 1: if red, rerun it\nStep 2:\n```!\nls\n```\n", "```!\nls\n```\n\nStep 1: if red, rerun it\n"),
        ("Step 1: run `git status`.\n", "Step 1: run !`git status`.\n"),
        ("Step 1: run `git push origin`.\n", "Step 1: run `git push origin`.\n"),
        ("Step 1: never run `git status`.\n", "Step 1: never run `git status`.\n"),
    ],
    ids=range(10),
)
def test_unsafe_fixes(box, before, after):
    box.write("payload.md", f"{FRAME}\n{before}")
    for _ in range(2):
        box.cli("check", "--fix", "--unsafe-fixes")
        assert box.read("payload.md") == f"{FRAME}\n{after}"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_fix_keeps_encoding_line_ends_mode_and_links(box, encoding):
    path = box.write("real.md", "Café\n- now: <x>\r\n- cycle: 3\r\n!ls".encode(encoding))
    path.chmod(0o640)
    (box.work / "payload.md").symlink_to(path)
    assert box.cli("check", "--fix", "payload.md").exit_code == 0
    assert path.read_bytes() == "Café\n- now: <x>\r\n- cycle: <N>\r\n- last-action-timestamp: <ISO-8601>\r\n!ls".encode(
        encoding
    )
    assert (path.stat().st_mode & 0o777, (box.work / "payload.md").is_symlink()) == (0o640, True)


def test_a_diff_writes_nothing_and_can_be_applied(box):
    box.write("payload.md", "!ls")
    result = box.cli("check", "--diff")
    assert (result.exit_code, box.read("payload.md")) == (1, "!ls")
    box.write("fix.patch", result.stdout)
    box.git("apply", "-p0", "fix.patch")
    assert box.read("payload.md") == f"{FRAME}\n!ls"


def test_fixing_standard_input_prints_the_text(box):
    assert box.cli("check", "--fix", "-", stdin="!ls\n").stdout == f"{FRAME}\n!ls\n"


def test_containers_are_left_alone(box):
    text = '{"tasks": [{"prompt": "- cycle: 3\\n!gh pr list"}]}'
    box.write("scheduled_tasks.json", text)
    assert not any(finding["fixable"] for finding in box.findings("--fix", "--host", "payloadlint"))
    assert box.read("scheduled_tasks.json") == text


@pytest.mark.parametrize("line", ["- park-treshold: 3", "- **Park threshold:** three"])
def test_a_garbled_field_is_named_and_not_doubled(box, line):
    text = FRAME + COUNTERS.replace("- park-threshold: <N>", line) + "!ls\n"
    box.write("payload.md", text)
    (finding,) = box.findings("--fix", "--select", "missing-frame")
    assert "line 8" in finding["help"] and "`park-threshold: <N>`" in finding["help"]
    assert box.read("payload.md") == text
