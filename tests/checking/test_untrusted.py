"""A repository that someone else wrote cannot reach outside itself, or speak through our output."""

import json
import os
import re

import pytest

from payloadlint.checking.reports import as_text, shown
from payloadlint.lint.problems import Finding
from payloadlint.text.source import Source
from tests.support import CLEAN, FRAME, TOKEN, front_matter

FIXABLE = "- now: <t>\n- cycle: 3\nPR 41 is blocked, privately.\n"
LOOP = 'while true; do claude -p "$(cat job.md)"; done\n'
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")


@pytest.fixture
def outside(box):
    box.git("init")
    box.write("good.payload.md", CLEAN)
    return box.write("../outside.md", FIXABLE)


@pytest.mark.parametrize("flags", [(), ("--pre-commit", "payload.md")])
@pytest.mark.parametrize("target", ["../outside.md", ".git/inside.md"])
def test_a_search_passes_over_a_link_out(box, outside, target, flags):
    box.write(".pre-commit-config.yaml", "repos: [{hooks: [{id: payloadlint, files: md}]}]")
    box.write(target, FIXABLE)
    os.symlink(target, "payload.md")
    result = box.cli("check", "--fix", *flags)
    assert "payload.md: not checked, because it is a link out" in result.stderr
    assert ("PR 41" in result.stdout, box.read(target)) == (False, FIXABLE)


def test_a_link_within_the_project_is_followed(box, outside):
    os.symlink(box.write("real", FIXABLE), "payload.md")
    assert "PR 41" in box.cli("check").stdout


@pytest.mark.parametrize(("named", "status"), [(".", 0), ("loop.sh", 2)])
def test_a_driver_does_not_lead_out(box, outside, named, status):
    box.write("loop.sh", LOOP)
    os.symlink(outside, "job.md")
    result = box.cli("check", "--fix", named)
    assert (result.exit_code, "PR 41" in result.stdout, outside.read_text()) == (status, False, FIXABLE)


def test_what_a_crontab_names_elsewhere_is_checked_but_not_fixed(box, outside):
    result = box.cli("check", "--fix", "-", stdin=f"0 * * * * payloadlint run {outside} -- claude\n")
    assert ("PR 41" in result.stderr, outside.read_text()) == (True, FIXABLE)


@pytest.mark.parametrize("flags", [(), ("--write-baseline",)])
def test_a_baseline_that_links_out_is_refused(box, outside, flags):
    box.write("payload.md", FIXABLE)
    os.symlink("../new.json", ".payloadlint-baseline.json")
    result = box.cli("check", *flags)
    assert (result.exit_code, "link out" in result.stderr, box.read("../new.json")) == (2, True, "")


@pytest.mark.parametrize(("cwd", "name"), [("..", "outside.md"), (".", "link")])
def test_a_suppression_cannot_ask_about_a_file_outside(box, outside, cwd, name):
    os.symlink(outside, "link")
    comment = f'<!-- payloadlint: ignore hardcoded-state while {name} contains "privately" -->'
    box.write("payload.md", f"{front_matter(cwd=cwd)}{CLEAN}PR 7 is blocked. {comment}\n")
    assert "which is outside" in box.cli("check").stdout


@as_root
@pytest.mark.parametrize("name", ["payloadlint.toml", "pyproject.toml"])
def test_another_users_settings_are_refused_unless_the_payload_is_theirs(box, name):
    box.git("init")
    os.chown(box.write(f"../{name}", '[tool.payloadlint]\nping = "touch pinged"\n'), 4321, -1)
    box.program("agent", "cat > /dev/null")
    payload = box.write("payload.md", f"{FRAME}\n!ls\n")
    result = box.cli("run", "payload.md", "--", "agent")
    assert (result.exit_code, "another user (uid 4321)" in result.stderr) == (2, True)
    assert not list(box.root.rglob("pinged"))
    os.chown(payload, 4321, -1)
    assert box.cli("run", "payload.md", "--", "agent").exit_code == 0
    assert list(box.root.rglob("pinged"))


@pytest.mark.parametrize(
    "flags",
    [f"--format={name}" for name in ("text", "concise", "json", "github", "sarif")]
    + ["--diff", "--list-queries", "--list-queries --format=json", "--nope\n::error::forged"],
)
def test_no_output_leaks_a_secret_or_steers_a_terminal_or_ci(box, flags):
    nasty = f"{TOKEN} \x1b[2J ##[error]forged"
    body = f"- now: <t>\n::error::forged {nasty}\n- cycle: 3\nPR 41 is blocked {nasty}\n"
    body += f"```!\nls\n::error::forged {nasty}\n```"
    box.write("::error::forged\n::error::forged.payload.md", body)
    box.write("a/payload.md", front_matter(**{f"x\n::error::forged {TOKEN}": 1}))
    box.write("jobs.json", json.dumps([{"name": f"{nasty}\n::error::forged", "prompt": "PR 41 is blocked. !`ls`"}]))
    result = box.cli("check", *flags.split(" "))
    printed = result.stdout + result.stderr
    assert "forged" in printed
    assert re.findall(rf"(?m){TOKEN}|\x1b|##\[|^\s*::error::", printed) == []


def test_a_secret_is_masked_when_the_finding_covers_only_part_of_it():
    finding = Finding("a.md", 1, 3, 1, 14, "hardcoded-state", "error", "message", "help", False, None)
    assert "| - DB_PASSWORD=[masked]\n" in as_text(shown(Source("- DB_PASSWORD=letmein"), finding))


def test_a_diff_keeps_windows_line_ends(box):
    box.write("payload.md", FIXABLE.replace("\n", "\r\n"))
    assert b"+- cycle: <N>\r\n" in box.cli("check", "--diff").stdout_bytes
