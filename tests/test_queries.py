"""A failed query is never an empty result."""

import sys

import pytest

from tests.support import fence, is_running, wait_for

CHATTY_PYTHON = f"{sys.executable} -c 'for i in range(10**6): print(i)'"


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("!gh pr list | wc -l", 4),
        ("!gh pr list | grep x", 4),
        ("!false | grep x", 1),
        ("!gh pr list 2>&1 | grep -v x | head -1", 4),
        ("!(echo a; exit 3) | head -1", 3),
        ("!cat /etc/passwd absent | head -1", 1),
        ("!grep x absent | wc -l", 2),
        ("!seq 3 | (exit 5)", 5),
        ('!echo "count: $(gh pr list | wc -l)"', 4),
        ("!for n in $(gh pr list); do echo $n; done", 4),
        ("!for name in absent .; do ls $name; done", 2),
        ("!gh pr list; ls", 4),
        ("!if true; then gh pr list; fi; echo done", 4),
        ("!if gh pr list | grep -q x; then echo yes; else echo no; fi", 4),
        ("!false | grep -q x && echo yes", 1),
        ("!kill -9 $$", 137),
        (fence("echo a\nfalse\ntouch ran"), 1),
        (fence("false | wc -l\ntouch ran"), 1),
        (fence("cd absent && ls\ntouch ran"), 1),
        (fence("x=$(false; echo a)\ntouch ran"), 1),
        (fence("seq 3 | while read n; do false; touch ran; done"), 1),
        (fence("(exit 2) | (exit 1)", "ok=0,1"), 2),
    ],
)
def test_failures(box, query, status):
    result = box.render(f"Intro\n\n{query}")
    assert (result.exit_code, result.stdout) == (3, "")
    assert "payload.md:3: query `" in result.stderr
    assert f"exit status {status}" in result.stderr
    assert not (box.work / "ran").exists()


@pytest.mark.parametrize(
    ("query", "output"),
    [
        ("!seq 3 | grep x", ""),
        ("!seq 3 | grep x | wc -l | tr -d ' '", "0"),
        ("!seq 3 | LC_ALL=C env grep -c x", "0"),
        ("!echo /etc/passwd | xargs grep zzzz", ""),
        ("!grep -q zzzz /etc/passwd && echo found", ""),
        ("!if seq 3 | grep -q x; then echo yes; else echo no; fi", "no"),
        ("!if yes | grep -q y; then echo yes; else echo no; fi", "yes"),
        ("!seq 3 | grep x || echo none", "none"),
        ("!seq 3 | grep -q x; echo $?", "1"),
        ("!yes | cat | head -1 && echo on", "y\non"),
        ("!while :; do echo y; done | head -1", "y"),
        (f"!{CHATTY_PYTHON} | head -1", "0"),
        ("!cat; echo closed", "closed"),
        ("!echo a; gh pr list; true", "a"),
        ("!grep x /dev/null; test -f absent; cd /; pwd", "/"),
        ("!echo $GIT_PAGER $GH_PROMPT_DISABLED", "cat 1"),
        ("!echo noise >&2", ""),
        (fence("seq 3 | grep x\nx=$(yes | head -1)\necho $x"), "y"),
        (fence("[ -f absent ] && echo there\necho on"), "on"),
        (fence("for n in 1 2; do echo $n | grep -q 1 && echo one; done | cat\necho on"), "one\non"),
        (fence("(exit 8)\necho on\nexit 1", "ok=0,1,8"), "on"),
        (fence("set +e\nfalse\necho $?"), "1"),
        (fence("cat <<EOF | grep b\na\nb\nEOF"), "b"),
        (fence("seq 2 | cat | cat\necho a 2>/dev/null b"), "1\n2\na b"),
        (fence("cd / && x=1\necho $PWD $x é | cat"), "/ 1 é"),
    ],
)
def test_successes(box, query, output):
    assert box.output(query) == output


def test_a_missing_program_is_named_with_the_path(box):
    assert f"nosuch was not found on PATH={box.bin}" in box.render("!nosuch | wc -l").stderr


def test_an_optional_failure_is_visible(box):
    shown = box.render(fence("gh pr list", "optional")).stdout
    assert all(words in shown for words in ("FAILED", "exit status 4", "never reach GitHub"))


def test_retries(box):
    assert box.output(fence("echo >> tries\n[ $(wc -l < tries) -eq 2 ]\necho fine", "retries=1")) == "fine"


def test_a_hung_query_whose_grandchild_ignores_term(box):
    result = box.render(fence("(trap '' TERM; sh -c 'echo $$ > pid; exec sleep 600') &\nsleep 600", "timeout=1s"))
    assert (result.exit_code, "timed out after 1s" in result.stderr) == (3, True)
    wait_for(lambda: not is_running(box.pid("pid")))


def test_a_background_child_that_holds_the_pipe(box):
    assert box.output("!sleep 600 & echo $! > pid; echo done") == "done"
    wait_for(lambda: not is_running(box.pid("pid")))


def test_endless_output_is_refused(box):
    result = box.render("!yes")
    assert (result.exit_code, result.stdout, "max-bytes (65536)" in result.stderr) == (3, "", True)


@pytest.mark.parametrize(("keep", "command", "kept"), [("head", "yes", "y\ny\ny"), ("tail", "seq 100000", "00000")])
def test_truncation_is_visible(box, keep, command, kept):
    query = fence(command, f"max-bytes=6 truncate={keep}")
    assert box.output(query) == kept
    assert f"truncated to its {keep}" in box.render(query).stdout


def test_truncation_does_not_hide_a_failure(box):
    assert box.render(fence("seq 100000; exit 1", "max-bytes=6 truncate=head")).exit_code == 3


def test_a_prompt_over_its_cap_names_the_largest_part(box):
    result = box.render("!seq 10\n!seq 1000", max_prompt_bytes=1000)
    assert (result.exit_code, result.stderr.split("\n")[1]) == (3, "  3892 bytes from line 5: `seq 1000`")


def test_jobs_run_at_once_and_print_in_order(box):
    shown = box.render("!until [ -f b ]; do sleep 0.01; done; echo first\n!touch b; echo second", jobs=2).stdout
    assert shown.index("\nfirst") < shown.index("\nsecond")


def test_one_failure_ends_the_other_jobs(box):
    result = box.render("!sleep 600\n!exit 7", jobs=2, query_timeout="1h")
    assert (result.exit_code, "exit status 7" in result.stderr) == (3, True)


def test_queries_run_in_the_git_root_wherever_we_start(box, monkeypatch):
    box.git("init")
    path = box.write("deep/payload.md", "!pwd")
    monkeypatch.chdir("/")
    assert f"\n{box.work}\n" in box.cli("render", str(path), "--no-check").stdout


def test_cron_env(box, monkeypatch):
    monkeypatch.setenv("ONLY_HERE", "x")
    assert box.output("!echo $PATH ${ONLY_HERE-unset}", "--cron-env") == "/usr/bin:/bin unset"
    assert not box.state.exists()
