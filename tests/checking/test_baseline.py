import json

import pytest

from tests.support import CLEAN, TOKEN

NAME = ".payloadlint-baseline.json"
OLD = CLEAN + "PR 41 is blocked.\n"


@pytest.fixture
def adopted(box):
    box.git("init")
    box.write("a/payload.md", OLD)
    box.write("HEARTBEAT.md", "Write a poem.\n")
    assert box.cli("check", "--write-baseline").exit_code == 0
    return box


def recorded(box):
    return [tuple(finding.values()) for finding in json.loads(box.read(NAME))["findings"]]


def test_old_findings_are_hidden_and_counted(adopted):
    result = adopted.cli("check", "--strict")
    assert result.exit_code == 0
    assert result.stdout.startswith("No new findings in 2 files. The baseline hid 2 findings")
    assert json.loads(adopted.cli("check", "--format", "json").stdout)["hidden"] == 2
    assert len(adopted.findings("--no-baseline")) == 2


def test_an_old_finding_may_move(adopted, monkeypatch):
    adopted.write("a/payload.md", CLEAN + "Be brief.\r\n\r\n- PR 41  is blocked.\r\n")
    adopted.write("HEARTBEAT.md", "# A new title\n\nWrite a sonnet.\n")
    assert adopted.findings() == []
    monkeypatch.chdir("a")
    assert adopted.findings("payload.md") == adopted.findings("--stdin-filename", "payload.md", stdin=OLD) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [("a/payload.md", OLD + "PR 42 is blocked."), ("a/payload.md", OLD + "PR 41 is blocked."), ("payload.md", OLD)],
)
def test_a_new_finding_fails(adopted, name, text):
    adopted.write(name, text)
    assert (adopted.cli("check").exit_code, len(adopted.findings())) == (1, 1)


def test_render_ignores_it(adopted):
    assert adopted.cli("render", "a/payload.md").exit_code == 1


def test_writing_it_for_some_files_or_rules_keeps_the_rest(adopted):
    before = recorded(adopted)
    adopted.cli("check", "--write-baseline", "--select", "live-query-first")
    adopted.cli("check", "--write-baseline", "a")
    assert recorded(adopted) == before
    adopted.write("a/payload.md", CLEAN)
    (adopted.work / "HEARTBEAT.md").unlink()
    adopted.cli("check", "--write-baseline", "a")
    assert recorded(adopted) == []


def test_it_holds_no_secret(box):
    box.write("payload.md", f"{CLEAN}!git push https://me:{TOKEN}@example.com/a\nPR 41 is blocked by {TOKEN}.\n")
    box.cli("check", "--write-baseline")
    assert TOKEN[:12] not in box.read(NAME)
    assert box.findings() == []


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"version": 2}', '{"version": 1, "findings": [{"path": 1}]}'])
@pytest.mark.parametrize("flags", [[], ["--write-baseline"]])
def test_a_damaged_one_is_an_error_and_is_left_alone(adopted, text, flags):
    adopted.write(NAME, text)
    result = adopted.cli("check", *flags)
    assert (result.exit_code, NAME in result.stderr, adopted.read(NAME)) == (2, True, text)


def test_an_unreadable_file_is_not_accepted(adopted):
    adopted.write("b.payload.md", b"\0\1\2")
    assert adopted.cli("check", "--write-baseline").exit_code == 2
