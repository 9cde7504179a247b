"""Asking git about a repository must run nothing that its configuration names."""

import subprocess

import pytest

from tests.repositories import commit

PROMPT = "Read `old.md` and `gone.md`.\n\nPR 41 is blocked.\n"
PLAN = "".join(f"- item {number}\n" for number in range(30))
SETTINGS = """core.fsmonitor core.pager pager.blame pager.grep pager.rev-list core.alternateRefsCommand core.sshCommand
core.askPass core.editor diff.external diff.trap.textconv diff.trap.command filter.trap.clean filter.trap.smudge
filter.trap.process gpg.program credential.helper"""


@pytest.fixture
def history(box):
    box.program("trap-it", f"touch {box.root}/ran")
    for name, text in {"PROMPT.md": PROMPT, "old.md": PLAN, "gone.md": "Notes.\n"}.items():
        box.write(name, text)
    box.write(".gitattributes", "* diff=trap filter=trap\n")
    commit(box)
    box.git("rm", "old.md", "gone.md")
    box.write("new.md", PLAN + "- one more\n")
    box.write("PROMPT.md", PROMPT + "\nBe brief.\n")
    commit(box)
    return box


def test_no_setting_or_hook_runs(history):
    for name in SETTINGS.split():
        history.git("config", name, str(history.bin / "trap-it"))
    for name in ("log.showSignature", "grep.fullName", "blame.showEmail"):
        history.git("config", name, "true")
    for name in ("post-index-change", "reference-transaction", "fsmonitor-watchman", "pre-auto-gc"):
        history.write(f".git/hooks/{name}", "#!/bin/sh\ntrap-it\n").chmod(0o755)
    history.write("PROMPT.md", PROMPT + "\nBe kind.\n")
    found = history.findings()
    assert [finding["rule"] for finding in found] == ["dead-reference", "dead-reference", "hardcoded-state"]
    assert "unchanged_since" in found[-1]
    assert not (history.root / "ran").exists()
    subprocess.run(["git", "status"], capture_output=True)
    assert (history.root / "ran").exists()


def test_a_partial_clone_fetches_nothing(history, monkeypatch):
    history.git("config", "uploadpack.allowFilter", "true")
    history.git("clone", "--filter=blob:none", f"file://{history.work}", "../partial")
    monkeypatch.chdir("../partial")
    history.git("config", "remote.origin.uploadpack", str(history.bin / "trap-it"))
    history.git("config", "protocol.file.allow", "always")
    assert "hardcoded-state" in [finding["rule"] for finding in history.findings()]
    assert not (history.root / "ran").exists()
    subprocess.run(["git", "blame", "HEAD", "--", "PROMPT.md"], capture_output=True)
    assert (history.root / "ran").exists()


def test_odd_settings_do_not_change_the_answers(history):
    expected = history.findings()
    odd = {"color.ui": "always", "color.grep": "always", "diff.renames": "false", "blame.ignoreRevsFile": "absent"}
    for name, value in odd.items():
        history.git("config", name, value)
    assert history.findings() == expected
