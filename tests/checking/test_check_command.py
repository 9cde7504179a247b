import json
import os
import subprocess
import sys

import pytest
from freezegun import freeze_time

import payloadlint
from payloadlint.config import data
from tests.support import CLEAN, PROGRAM, TOKEN, front_matter, rules

STALE = CLEAN + "Note: PR 41 is blocked.\n"


def test_text_shows_the_line_and_what_to_write(box):
    result = box.cli("check", "-", stdin=STALE)
    assert result.exit_code == 1
    assert result.stdout.split("\n")[:3] == [
        '<stdin>:11:7: error[hardcoded-state] "PR 41 is blocked" states something that can change',
        "  11 | Note: PR 41 is blocked.",
        "     |       ^^^^^^^^^^^^^^^^",
    ]


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(box, no_color, coloured):
    box.write("payload.md", STALE)
    screen, terminal = os.openpty()
    subprocess.run([*PROGRAM, "check"], stdout=terminal, env={**os.environ, "NO_COLOR": no_color, "TERM": "xterm"})
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured


def test_json(box):
    report = json.loads(box.cli("check", "--format", "json", "-", stdin=STALE).stdout)
    (finding,) = report.pop("findings")
    assert report == {"version": 1, "files": 1}
    assert list(finding) == [
        "path",
        "line",
        "column",
        "end_line",
        "end_column",
        "rule",
        "severity",
        "message",
        "help",
        "fixable",
    ]


def test_github_escapes_payload_text(box):
    box.write("a,b.md", CLEAN + "PR 41 is 100% blocked ##[error]x\x1b\n")
    (line,) = box.cli("check", "--format", "github", "--select", "hardcoded-state", "a,b.md").stdout.splitlines()
    assert line.startswith("::error file=a%2Cb.md,line=11,")
    assert "100%25" in line
    assert "##[" not in line


def test_sarif(box):
    box.write("a b.md", CLEAN + "PR 41 is blocked by [this](1) {0}\n")
    (run,) = json.loads(box.cli("check", "--format", "sarif", "a b.md").stdout)["runs"]
    (result,) = run["results"]
    assert run["columnKind"] == "unicodeCodePoints"
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "hardcoded-state"
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a%20b.md"}
    assert "\\[this" in result["message"]["text"]


@pytest.mark.parametrize("format_", ["text", "json", "github", "sarif"])
def test_no_control_code_or_secret_is_shown(box, format_):
    shown = box.cli(
        "check", "--format", format_, "-", stdin=f"{CLEAN}PR 41 is blocked \x1b]0;x\x07 \u202e by {TOKEN}"
    ).stdout
    assert "hardcoded-state" in shown
    assert not any(bad in shown for bad in ("\x1b", "\u202e", TOKEN[:12]))


def test_strict_select_ignore_and_severity(box):
    box.write("payload.md", CLEAN + "!gh pr list\n")
    flags = (
        [],
        ["--strict"],
        ["--strict", "--ignore", "truncated-list"],
        ["--strict", "--select", "missing-frame,dead-branch"],
    )
    assert [box.cli("check", *chosen).exit_code for chosen in flags] == [0, 1, 0, 0]
    box.write("payloadlint.toml", 'severity = { truncated-list = "error" }')
    assert box.cli("check").exit_code == 1


def test_select_lifts_a_weaker_ignore(box):
    box.write("payload.md", CLEAN + "PR 41 is blocked.")
    box.write("payloadlint.toml", 'ignore = ["hardcoded-state"]')
    assert [box.cli("check", *flags).exit_code for flags in ([], ["--select", "hardcoded-state"])] == [0, 1]


def test_flags_beat_front_matter_which_beats_the_nearest_file(box):
    box.write("pyproject.toml", "[tool.payloadlint]\njobs = 2\nmax-lines = 5\nvars = {a = 1, b = 1}")
    box.write("sub/pyproject.toml", "[not ours")
    path = box.write("sub/payload.md", front_matter(jobs=3, host="skill", vars={"b": 2}))
    settings = payloadlint.parse(path, host="verbatim").settings
    assert (settings.jobs, settings.max_lines, settings.host, settings.vars) == (3, 5, "verbatim", {"a": "1", "b": "2"})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("max-line: 3", "payload.md:3: unknown setting `max-line`; did you mean `max-lines`?"),
        ("ignore: [hardcoded-stat]", "did you mean `hardcoded-state`?"),
        ("kind: moniter", "did you mean `monitor`?"),
        ("jobs: 0", "whole number"),
        ("timeout: soon", "not a duration"),
        ("volatile: [/(/]", "regular expression"),
        ("progress: !git log", "tag"),
        ("vars: [", "invalid YAML"),
        ("jobs: 1\n  jobs: 2", "twice"),
    ],
)
def test_bad_settings(box, setting, message):
    box.write("payload.md", f"---\npayloadlint:\n  {setting}\n---\n{CLEAN}")
    result = box.cli("check")
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("PR 41 is blocked. <!-- payloadlint: ignore hardcoded-state -->", []),
        ("<!-- payloadlint: ignore hardcoded-state, static-decision -- why -->\nPR 41 is blocked, so wait.", []),
        ("PR 41 is blocked.\n\n<!-- payloadlint: ignore-file hardcoded-state -->", []),
        ("<!-- payloadlint: ignore mutating-query -->\n```!\nls\ngit push\n```", []),
        ("<!-- payloadlint: ignore hardcoded-state -->\nPR 41 is blocked.\n\nPR 42 is blocked.", ["hardcoded-state"]),
        ("<!-- payloadlint: ignore hardcoded -->\nPR 41 is blocked.", ["stale-suppression", "hardcoded-state"]),
        (
            "<!-- payloadlint: ignore hardcoded-state until soon -->\nPR 41 is blocked.",
            ["stale-suppression", "hardcoded-state"],
        ),
        ("```\n<!-- payloadlint: ignore-file hardcoded-state -->\n```\nPR 41 is blocked.", ["hardcoded-state"]),
    ],
)
def test_suppressions(text, left):
    assert rules(CLEAN + text) == left


@pytest.mark.parametrize(
    ("day", "left"), [("2027-03-01", []), ("2027-03-02", ["stale-suppression", "hardcoded-state"])]
)
def test_until(day, left):
    with freeze_time(f"{day} 12:00"):
        assert rules(CLEAN + "<!-- payloadlint: ignore hardcoded-state until 2027-03-01 -->\nPR 41 is blocked.") == left


@pytest.mark.parametrize(
    ("path", "content", "holds"), [("a", "on:\n  hold", True), ("a", "off", False), ("../a", "on: hold", False)]
)
def test_while(box, path, content, holds):
    box.write(path, content)
    found = rules(
        f'{CLEAN}<!-- payloadlint: ignore hardcoded-state while {path} contains "on: hold" -->\nPR 41 is blocked.'
    )
    assert found == ([] if holds else ["stale-suppression", "hardcoded-state"])


def test_a_suppression_is_not_its_own_evidence(box):
    box.write("a.md", f'{CLEAN}<!-- payloadlint: ignore hardcoded-state while a.md contains "zzz" -->\nCI is red.')
    assert [finding["rule"] for finding in box.findings("a.md")] == ["stale-suppression", "hardcoded-state"]


def test_check_runs_nothing_and_lists_what_would_run(box):
    box.write("payload.md", front_matter(progress="touch c") + "!touch a\n```\n!touch no\n```\nSee !`touch b`\n")
    box.cli("check")
    listed = box.cli("check", "--list-queries").stdout
    assert listed == "payload.md:4: touch a\npayload.md:8: touch b\npayload.md:2: (progress) touch c\n"
    assert os.listdir(box.work) == ["payload.md"]


TICKED = CLEAN + "## Progress\n" + "".join(f"- [x] Port module {name}\n" for name in "abcde")


def test_neighbouring_warnings_are_one_finding_in_the_terminal_only(box):
    four = TICKED.replace("- [x] Port module e\n", "\n## Notes\n")  # fewer than make a status report
    box.write("payload.md", four + "Be brief.\n" * 3 + "- [x] Port f\n")
    shown = box.cli("check").stdout
    assert "warning[hardcoded-state] lines 12 to 15 state 4 things that can change\n" in shown
    assert "and 1 more" in shown
    assert shown.endswith("0 errors, 2 warnings in 1 file.\n")
    for format_ in ("concise", "github"):
        assert box.cli("check", "--format", format_).stdout.count("hardcoded-state") == len(box.findings()) == 5


def test_concise_quiet_and_statistics(box):
    box.write("payload.md", STALE + "!gh pr list\nPR 42 is blocked.\n")
    lines = box.cli("check", "--format", "concise", "--quiet").stdout.splitlines()
    assert [line.partition("]")[0] for line in lines] == [
        "payload.md:11:7: error[hardcoded-state",
        "payload.md:12:2: warning[truncated-list",
        "payload.md:13:1: error[hardcoded-state",
    ]
    counted = box.cli("check", "--statistics")
    assert counted.exit_code == 1
    assert [line.split()[:2] for line in counted.stdout.splitlines()[:2]] == [
        ["2", "hardcoded-state"],
        ["1", "truncated-list"],
    ]
    tallies = json.loads(box.cli("check", "--statistics", "--format", "json").stdout)["statistics"]
    assert tallies[0] == {"rule": "hardcoded-state", "count": 2, "errors": 2, "fixable": 0}
    assert box.cli("check", "-q", "-", stdin=CLEAN).output == ""


def test_config_stands_for_the_nearest_settings(box):
    box.write("a/payload.md", STALE)
    box.write("b/payload.md", CLEAN + "!gh pr list\n")
    box.write("a/payloadlint.toml", 'ignore = ["hardcoded-state"]')
    box.write("ci/lint.toml", 'exclude = ["/b/"]')
    assert [finding["path"] for finding in box.findings("--config", "ci/lint.toml")] == ["a/payload.md"]
    assert box.cli("check", "--config", "absent.toml").exit_code == 2


def test_a_bad_setting_is_placed_in_its_own_table(box):
    box.write("payload.md", CLEAN)
    box.write("pyproject.toml", '[tool.other]\njobs = 1\n[tool.payloadlint]\nnotify = """\njobs = 1"""\n"jobs" = 0\n')
    assert "pyproject.toml:6: bad value for `jobs`" in box.cli("check").stderr


def test_stdin_filename_gives_the_host_the_settings_and_the_name(box):
    box.write("a/HEARTBEAT.md", "# On disk\n")
    box.write("a/payloadlint.toml", 'ignore = ["missing-frame"]')
    found = box.findings("--stdin-filename", "a/HEARTBEAT.md", stdin="Read PLAN.md.\nPR 41 is blocked.")
    assert [(finding["path"], finding["rule"]) for finding in found] == [("a/HEARTBEAT.md", "hardcoded-state")]


@pytest.mark.parametrize(("name", "fixed"), [("a.md", True), ("old/a.md", False), ("a.py", False)])
def test_a_fix_of_stdin_always_prints_the_text_and_writes_nothing(box, name, fixed):
    box.write("payloadlint.toml", 'exclude = ["old/"]')
    text = CLEAN.replace("<N>", "3")
    result = box.cli("check", "--fix", "--force-exclude", "--stdin-filename", name, "-", stdin=text)
    assert (result.stdout, box.read(name)) == (CLEAN if fixed else text, "")


def test_force_exclude(box):
    box.write("payloadlint.toml", 'exclude = ["old/"]')
    box.write("old/payload.md", STALE)
    assert [box.cli("check", *flags, "old/payload.md").exit_code for flags in ([], ["--force-exclude"])] == [1, 0]
    assert box.findings("--force-exclude", "old/payload.md") == []


def test_checking_nothing_is_not_success(box):
    assert [box.cli("check", *paths).exit_code for paths in ([], ["absent.md"])] == [2, 2]


def test_many_files_keep_their_order(box):
    names = [f"{number:03}.payload.md" for number in range(120)]
    for name in names:
        box.write(name, STALE)
    report = json.loads(box.spawn("check", "--format", "json").communicate()[0])
    assert [finding["path"] for finding in report["findings"]] == names


def test_check_imports_nothing_that_it_does_not_need(box):
    box.write("payload.md", CLEAN)
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "check"], capture_output=True, text=True
    ).stderr
    names = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "click" in names
    assert names.isdisjoint({"mistune", "jinja2", "yaml", "sqlite3", "subprocess", "fcntl", "pathspec"})


def test_explain(box):
    assert box.cli("explain", "dead-branch").stdout.startswith("# dead-branch")
    assert len(box.cli("explain").stdout.splitlines()) == len(data.rule_names())
    assert "did you mean `dead-branch`" in box.cli("explain", "dead-brunch").stderr
