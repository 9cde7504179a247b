"""The `task` starter and `payloadlint new-commits`."""

import re

import pytest

from tests.builtin.starters import Starter
from tests.support import NOTIFY


@pytest.fixture
def loop(box):
    box.git("init", "-q", "-b", "main")
    return Starter(box, "task")


def commit(box, subject, folder="."):
    box.git("-C", folder, "commit", "--allow-empty", "-m", subject)


def digest(loop):
    loop.run()
    return re.findall(r"(?m)^[0-9a-f]{7,} .* test.*: (.*)", loop.prompt)


def test_each_commit_is_in_one_digest_from_the_first_moment(box, loop):
    assert digest(loop) == []
    commit(box, "Plant a tree")
    loop.run("--dry-run")
    assert box.cli("run", "payload.md", "--", "false").exit_code == 4
    assert (digest(loop), digest(loop)) == (["Plant a tree"], [])


def test_an_old_commit_that_is_pushed_late_is_in_the_next_digest(box, loop, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    commit(box, "Begin")
    box.git("clone", "-q", "--bare", ".", "../origin")
    box.git("remote", "add", "origin", "../origin")
    box.git("clone", "-q", "../origin", "../other")
    commit(box, "Written on a train", "../other")
    assert digest(loop) == []
    box.git("-C", "../other", "push", "-q")
    assert (digest(loop), digest(loop)) == (["Written on a train"], [])


def test_a_fetch_that_fails_is_shown_and_the_digest_is_passed_on(box, loop):
    box.git("remote", "add", "origin", "../gone")
    loop.answer("Commits may be missing.")
    loop.run("--notify", NOTIFY)
    assert "'../gone' does not appear to be a git repository" in loop.prompt
    assert (loop.events, "Commits may be missing." in loop.notices[0]) == (["reply"], True)


def test_a_tip_that_was_rewritten_and_pruned_does_no_harm(box, loop):
    commit(box, "Draft")
    assert digest(loop) == ["Draft"]
    box.git("commit", "--amend", "--allow-empty", "-m", "Final")
    box.git("reflog", "expire", "--expire=now", "--all")
    box.git("gc", "-q", "--prune=now")
    assert digest(loop) == ["Final"]


def test_more_branches_than_a_cursor_holds(box, loop):
    assert digest(loop) == []
    branches = (
        f"commit refs/heads/b{n}\ncommitter test <t@example.com> {10**9 + n} +0000\ndata 2\nOK\n" for n in range(500)
    )
    box.write("../stream", "".join(branches))
    box.git("-c", "alias.load=!git fast-import --quiet < ../stream", "load")
    assert (len(digest(loop)), "[the oldest 300 of 500 commits are left out]" in loop.prompt) == (200, True)
    commit(box, "One more")
    assert digest(loop) == ["One more"]
