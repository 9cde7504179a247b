"""A failed query is never an empty result."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from payloadlint.system import process
from tests.support import fence, front_matter, is_running, wait_for

CASES = Path(__file__).with_name("shell")


def cases(name):
    """One command a line, under `## group` headings, with ⏎ for a line break."""
    for line in (CASES / name).read_text("utf-8").splitlines():
        if line.startswith("## "):
            group = line[3:]
        elif line:
            yield pytest.param(line.replace(" ⏎ ", "\n"), id=f"{group}: {line}")


@pytest.fixture(scope="module")
def shell_folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("shell")
    subprocess.run(["bash", CASES / "setup.sh"], cwd=path, check=True)
    return str(path)


@pytest.fixture
def folder(box, shell_folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{shell_folder}/bin{os.pathsep}{os.environ['PATH']}")
    return shell_folder


def blocks(result):
    assert result.exit_code == 0, result.stderr
    return [part.partition("\n```")[0] for part in result.stdout.split("```data\n")[1:]]


@pytest.mark.parametrize("command", list(cases("succeeds.txt")))
def test_a_query_prints_what_bash_prints(box, folder, command):
    bash = subprocess.run(
        [process.bash(), "-c", 'eval "$(cat)"'], input=command, cwd=folder, capture_output=True, text=True
    )
    shown = blocks(box.render(fence(command), cwd=folder))
    printed = [bash.stdout.rstrip("\n")] if bash.stdout.strip() else []
    assert shown[: len(printed)] == printed
    # Bash 3.2 reports a job that is killed, and the report of one with probes in it is left out.
    assert len(shown) == len(printed) + bool(bash.stderr) or "Terminated" in bash.stderr


@pytest.mark.parametrize("command", list(cases("fails.txt")))
def test_a_failure_that_the_script_does_not_test(box, folder, command):
    result = box.render(fence(command), cwd=folder)
    assert (result.exit_code, result.stdout, "cannot follow" in result.stderr) == (3, "", False)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo start; touch ran\nif then", "syntax error, or syntax that payloadlint cannot follow, at `echo start"),
        ('touch ran; echo "unclosed', 'syntax error, or syntax that payloadlint cannot follow, at `"unclosed`'),
        ("touch ran; echo a | ! cat", "syntax error, or syntax that payloadlint cannot follow, at `!"),
        ("touch ran; then | !", "syntax error, or syntax that payloadlint cannot follow"),
        ("touch ran; ((if true; then api; fi); (echo b))", "move it into a script"),
        ("touch ran; trap 'echo next' DEBUG; echo a", "cannot use a DEBUG trap"),
        ("touch ran; set -T; trap 'echo left' RETURN; f() { :; }; f", "a RETURN trap with `set -T`"),
    ],
)
def test_a_script_that_cannot_be_watched_is_not_run(box, command, reason):
    result = box.render(fence(command))
    assert (result.exit_code, reason in result.stderr, (box.work / "ran").exists()) == (3, True, False)


def test_the_cause_comes_first_then_the_place_and_the_culprit(box):
    assert box.render('Intro\n\n!echo "<what>: $(gh pr list -R <what> | wc -l)"', "--set", "what=x").stderr.split(
        "\n"
    ) == [
        "payloadlint: the tests never reach GitHub",
        'payload.md:3: query `echo "x: $(gh pr list -R x | wc -l)"` failed: exit status 4',
        'the command that failed: `gh pr list -R "x"`',
        "",
    ]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo 'loading…' >&2; echo 'fatal: no token' >&2; echo 'see --help' >&2; exit 1", "fatal: no token"),
        ("python3 -c 'raise KeyError(1)'", "KeyError: 1"),
        ("echo 'Error: expired'; exit 1", "Error: expired"),
        ("echo data; exit 5", "exit status 5"),
        ("time cat nope 2>/dev/null | wc -l", "exit status 1"),
        ("time -p sh -c 'echo expired >&2; exit 1'", "expired"),
    ],
)
def test_the_first_line_of_a_failure(box, command, cause):
    assert box.render(f"!{command}").stderr.split("\n")[0] == f"payloadlint: {cause}"


@pytest.mark.parametrize(
    ("query", "status"),
    [
        (fence("test -e flag", "ok=0,1"), 1),
        (fence("(exit 8) | cat\necho on", "ok=0,8"), 8),
        ("!test -e flag", 1),
        ("!echo a | grep -q b", 1),
        ("!echo a | grep b", None),
        ("!test -e flag && echo there", None),
        (fence("(exit 8) || echo pending", "ok=0,8"), None),
    ],
)
def test_a_status_that_is_the_answer_is_shown(box, query, status):
    shown = box.render(query).stdout
    assert f"status {status}" in shown if status else "status" not in shown


def test_ok_allows_only_its_own_statuses(box):
    assert "exit status 2" in box.render(fence("(exit 2) | (exit 1)", "ok=0,1")).stderr


def test_the_last_lines_of_stderr_follow_the_output(box):
    assert blocks(box.render("!seq 12 >&2; echo out")) == ["out", "\n".join(map(str, range(3, 13)))]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ('if [ -n "$(gh pr list 2>/dev/null)" ]; then echo waiting; fi', 4),
        ('[ "$(cat state 2>/dev/null)" = up ] && echo up || echo down', 1),
        ("cat notes 2>/dev/null | head -5 || echo none", 1),
    ],
)
def test_a_failure_that_the_script_expects_is_shown(box, command, status):
    assert f"status {status}" in box.render(fence(command)).stdout


def test_a_failure_that_cannot_be_shown_does_not_finish_a_loop(box):
    result = box.render("!echo work", until='if [ -z "$(gh pr list 2>/dev/null)" ]; then echo merged; fi')
    assert (result.exit_code, "exit status 4" in result.stderr) == (3, True)


def test_an_err_trap_sees_the_command_that_failed(box):
    assert box.output("""!trap 'echo "$? $BASH_COMMAND"' ERR; test -e flag; echo end""") == "1 test -e flag\nend"


@pytest.mark.parametrize("wrapper", ["env", "timeout 600"])
def test_a_query_ends_with_a_tick_that_is_killed(box, wrapper):
    box.write("payload.md", f"!{wrapper} sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 600' | cat\n")
    tick = box.spawn("render", "payload.md", "--no-check")
    query = box.pid("pid")
    tick.kill()
    tick.communicate()
    wait_for(lambda: not is_running(query))


def test_neither_the_script_nor_its_arguments_can_be_seen_in_a_process_list(box):
    shown = box.output("!ps -o args= -p $$; env | grep -c 'ps -o'", "--arg", "my-daemon")
    assert shown == f"{process.bash()}\n0"


def test_nobody_is_there_to_page_or_answer(box):
    assert box.output("!echo $GIT_PAGER $GH_PROMPT_DISABLED") == "cat 1"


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


@pytest.mark.parametrize("wrapper", ["env", "timeout 600"])
def test_a_background_child_that_holds_the_pipe(box, wrapper):
    query = f"!{wrapper} sh -c 'echo $$ > pid; exec sleep 600' & until [ -s pid ]; do sleep 0.01; done; echo done"
    assert box.output(query) == "done"
    wait_for(lambda: not is_running(box.pid("pid")))


def test_endless_output_is_refused(box):
    result = box.render("!yes")
    assert (result.exit_code, result.stdout, "max-bytes (65536)" in result.stderr) == (3, "", True)


@pytest.mark.parametrize(("keep", "command", "kept"), [("head", "yes", "y\ny\ny"), ("tail", "seq 100000", "00000")])
def test_truncation_is_visible(box, keep, command, kept):
    query = fence(command, f"max-bytes=6 truncate={keep}")
    assert box.output(query) == kept
    assert f"truncated to its {keep}" in box.render(query).stdout


@pytest.mark.parametrize("then", ["exit 1", "sleep 1.2; cat absent | wc -l"])
def test_truncation_does_not_hide_a_later_failure(box, then):
    assert box.render(fence(f"seq 100000; {then}", "max-bytes=6 truncate=head")).exit_code == 3


def test_a_head_needs_no_end_but_a_hang_is_a_timeout(box):
    options = "max-bytes=2 truncate=head timeout=2s"
    endless, hung = (fence(f"seq 100000; {then}", options) for then in ("while sleep 0.01; do echo; done", "sleep 600"))
    assert (box.output(endless), "timed out" in box.render(hung).stderr) == ("1", True)


def test_a_prompt_over_its_cap_names_the_largest_part(box):
    result = box.render("!seq 10\n!seq 1000", max_prompt_bytes=1000)
    assert (result.exit_code, result.stderr.split("\n")[1]) == (3, "  3892 bytes from line 5: `seq 1000`")


def test_jobs_run_at_once_and_print_in_order(box):
    shown = box.render("!until [ -f b ]; do sleep 0.01; done; echo first\n!touch b; echo second", jobs=2).stdout
    assert shown.index("\nfirst") < shown.index("\nsecond")


def test_64_jobs_in_500_mb(box):
    box.write("payload.md", front_matter(jobs=64) + "".join(f"!sleep 0.2; echo {number}\n" for number in range(64)))
    tick = box.spawn(
        "render",
        "payload.md",
        "--no-check",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (500 << 20,) * 2),
    )
    stdout, stderr = tick.communicate()
    assert (tick.returncode, stderr, stdout.count("```data")) == (0, "", 64)


@pytest.mark.parametrize("started", [1, 8, 24])
def test_sigint_while_jobs_are_starting_leaves_none(box, started):
    query = "!timeout 600 sh -c 'echo $$ >> pids; exec sleep 600' # {}\n"
    box.write("payload.md", front_matter(jobs=32) + "".join(map(query.format, range(32))))
    tick = box.spawn(
        "render", "payload.md", "--no-check", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait_for(lambda: len(box.read("pids").split()) >= started)
    tick.send_signal(signal.SIGINT)
    assert (tick.communicate()[0], tick.returncode) == ("", 130)
    wait_for(lambda: not any(is_running(int(pid)) for pid in box.read("pids").split()))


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


def test_a_failure_says_that_its_cause_was_discarded(box):
    assert "exit status 2; its own message went to /dev/null" in box.render("!grep x absent 2>/dev/null").stderr
