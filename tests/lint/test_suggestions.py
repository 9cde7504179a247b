"""Help must work when it is pasted, so each query that it suggests is rendered."""

import re

import pytest

import payloadlint
from payloadlint.config import data
from tests.clones import make_clone
from tests.support import COUNTERS, FRAME

SURE = [
    ("acme/web#930 has merge conflicts.", "gh pr view 930 -R acme/web "),
    ("PR 41 is blocked.", "gh pr view 41 -R acme/app "),
    ("https://github.com/acme/web/pull/7 is still blocked.", "gh pr view 7 -R acme/web "),
    ("Issue #66 remains open.", "gh issue view 66 -R acme/app "),
    ("4 PRs are waiting to merge.", "gh pr list -R acme/app "),
    ("There are 12 open issues.", "gh issue list -R acme/app "),
    ("CI is red on main.", "gh run list -R acme/app "),
    ("MR !12 is blocked.", "glab mr view 12 -R acme/app "),
    ("3 MRs are waiting for review.", "glab mr list -R acme/app "),
    ("No new commits since the last tick.", "git log --oneline --since=<last-action-timestamp>"),
    ("Working tree: dirty", "git status"),
    ("The latest commit is 3f2a9c1.", "git log"),
    ("pane:12 is stalled", "payloadlint panes"),
    ("Disk usage: 91%", "df -h"),
    ("The docker container is down.", "docker ps"),
    ("backup.service is currently down.", "systemctl show backup.service"),
    ("`out/report.csv` is still empty.", "ls -l out/report.csv"),
]


@pytest.fixture
def clone(box):
    make_clone(box, **dict.fromkeys(("gh", "glab", "docker", "systemctl"), 'echo "$@"'))
    box.program("tmux", r"printf '%%1\tpane:12.0\twork\t1\t0\t1\tbash\n'")
    box.git("commit", "-q", "--allow-empty", "-m", "Start")
    box.write("out/report.csv", "")
    return box


def help_for(text, rule="hardcoded-state", host=None):
    return payloadlint.check(text, select=[rule], host=host)[0].help


def paste(box, advice):
    box.write("payload.md", f"{FRAME}\n{advice[advice.index('!') :]}\n")
    assert box.findings("payload.md") == []
    result = box.cli("render", "payload.md", "--dry-run")
    assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize(("claim", "query"), SURE)
def test_a_sure_query_is_clean_and_renders(clone, claim, query):
    if query.startswith("glab"):
        clone.git("remote", "set-url", "origin", "https://gitlab.com/acme/app")
    advice = help_for(claim)
    assert f": !{query}" in advice
    paste(clone, advice)


def test_every_entry_is_rendered_above():
    entries = data.table("suggestions")["query"]
    first = {next((e["about"] for e in entries if re.search(e["about"], claim, re.I)), None) for claim, _ in SURE}
    assert first >= {entry["about"] for entry in entries}


def test_git_runs_nothing_from_the_repository_and_is_asked_only_for_a_forge_query(clone, monkeypatch):
    for name in ("core.fsmonitor", "core.pager", "pager.config", "core.sshCommand", "alias.config"):
        clone.git("config", name, "!touch ran" if name.startswith("alias") else "touch ran")
    clone.git("init", "-q", "../other")
    monkeypatch.setenv("GIT_DIR", str(clone.root / "other/.git"))
    assert "-R acme/app" in help_for("PR 41 is blocked.")
    clone.program("git", "touch ran")
    monkeypatch.chdir(clone.root / "other")
    assert "git status" in help_for("Working tree: dirty")
    assert not list(clone.root.rglob("ran"))


def test_with_no_git_the_repository_is_left_out(clone, monkeypatch):
    monkeypatch.setenv("PATH", str(clone.bin))
    assert "gh pr view 41 --json" in help_for("PR 41 is blocked.")


@pytest.mark.parametrize(
    ("claim", "question"),
    [
        ("9 of 20 tasks are done.", "records the work"),
        ("212 tests are passing.", "run those checks"),
        ("The staging cluster is down.", "ask the service"),
        ("`out/absent.csv` is still empty.", "on each tick"),
        ("MR !12 is blocked.", "ask the forge"),
    ],
)
def test_otherwise_it_says_what_to_ask(clone, claim, question):
    advice = help_for(claim)
    assert question in advice and not set("!`<") & set(advice)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("https://github.com/acme/app", "gh pr view 41 -R acme/app --json"),
        ("https://ci:hunter2@github.com/acme/app.js.git/", "gh pr view 41 -R acme/app.js --json"),
        ("ssh://git@github.com:22/acme/app.git", "gh pr view 41 -R acme/app --json"),
        ("work:acme/app.git", "gh pr view 41 --json"),
        ("https://github.com/acme/$(id)", "gh pr view 41 --json"),
        ("/srv/git/app.git", "gh pr view 41 --json"),
        ("git@bitbucket.org:acme/app.git", "ask the forge"),
    ],
)
def test_the_repository_comes_from_origin(clone, url, words):
    clone.git("remote", "set-url", "origin", url)
    assert words in help_for("PR 41 is blocked.")


def test_origin_is_found_from_a_worktree_and_a_damaged_config_is_passed_over(clone, monkeypatch):
    clone.git("worktree", "add", "-q", "../other")
    monkeypatch.chdir(clone.root / "other")
    assert "-R acme/app" in help_for("PR 41 is blocked.")
    clone.write(".git/config", b"\xff\x00[[[")
    monkeypatch.chdir(clone.work)
    assert "gh pr view 41 --json" in help_for("PR 41 is blocked.")


@pytest.mark.parametrize(("host", "form"), [("skill", "!`git status"), ("verbatim", "Run `git status")])
def test_a_query_has_the_form_that_its_host_runs(clone, host, form):
    assert form in help_for("Working tree: dirty", host=host)
    assert "<" not in help_for("No new commits since the last tick.", host=host)


@pytest.mark.parametrize(
    ("prompt", "query"),
    [
        ("Read out/report.csv and sum it up.", "!cat out/report.csv"),
        ("Decide what matters. Then run `git log -3`.", "!git log -3"),
        ("Look after the merge queue.", "!gh pr list -R acme/app"),
        ("Nudge people.\n\nIssue #66 remains open.", "!gh issue view 66 -R acme/app"),
    ],
)
def test_the_first_query_comes_from_the_prompt(clone, prompt, query):
    advice = help_for(prompt, "live-query-first")
    assert query in advice
    paste(clone, advice)


@pytest.mark.parametrize("prompt", ["Write a poem.", "Read absent.md.", "Run `make test`.", "Run `git push origin`."])
def test_no_first_query_is_made_up(clone, prompt):
    assert help_for(prompt, "live-query-first").endswith("in the form !COMMAND")


def test_progress_is_suggested_only_for_a_queue_of_prs(clone):
    body = f"{FRAME}{COUNTERS}\n!gh pr list -R acme/web -L 9\n\nEnd in dispatch.\n"
    setting = help_for(body, "missing-progress").split("`")[-2]
    assert setting.startswith("progress: gh pr list -R acme/web --state merged")
    clone.write("payload.md", f"---\npayloadlint:\n  {setting}\n---\n{body}")
    assert (clone.findings("payload.md"), clone.cli("render", "payload.md").exit_code) == ([], 0)
    assert "gh" not in help_for(body.replace("gh pr list", "ls"), "missing-progress").split()


def test_a_payload_in_a_fence_is_told_to_drop_it():
    advice = help_for(f"# Mine\n```text\n{FRAME}!git status\n```\n", "live-query-first")
    assert advice == "drop that fence: delete lines 2 and 8"
