"""Against a real tmux server on a private socket."""

import json
import shlex
import shutil
import subprocess
import tempfile
from datetime import timedelta

import pytest
from freezegun import freeze_time

from tests.support import TOKEN, Monitor, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
RULE = "─" * 30
UNKNOWN = "unknown-needs-recheck"


def agent_box(typed="", above="Done."):
    return f"{above}\n{RULE}\n❯ {typed}\n{RULE}\n  my own status line"


class Tmux:
    def __init__(self, box, socket):
        self.box, self.socket, self.drawn = box, socket, 0

    def __call__(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    def show(self, session, screen):
        """Draw a screen, and wait until tmux has it: the title comes last."""
        if session not in self("list-sessions", "-F", "#S").split():
            self("new-session", "-d", "-s", session, "sleep 600")
        self.drawn += 1
        with open(self("display", "-p", "-t", f"{session}:", "#{pane_tty}"), "w", encoding="utf-8") as terminal:
            terminal.write(f"\x1b[0m\x1b[H\x1b[2J{screen}\x1b]2;{self.drawn}\x07")
        wait_for(lambda: self("display", "-p", "-t", f"{session}:", "#{pane_title}") == str(self.drawn))

    def panes(self, *flags):
        result = self.box.cli("panes", "--socket", self.socket, "--format", "json", *flags)
        return json.loads(result.stdout)["panes"]

    def state(self):
        return self.panes()[0]["state"]

    def shown(self):
        return [pane["name"][0] for pane in self.panes() if "screen" in pane]


@pytest.fixture
def tmux(box):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        server = Tmux(box, f"{folder}/s")
        yield server
        server("kill-server")


@pytest.fixture
def clock():
    with freeze_time("2026-05-04") as frozen:
        yield lambda **step: frozen.tick(timedelta(**step))


@pytest.mark.parametrize(
    ("screen", "later", "evidence"),
    [
        ("$ ", "idle", "prompt"),
        ("$ npm run build\n\n> app@1.0.0 build\n> tsc\n", "long-running", "npm run build"),
        (agent_box(above="● Bash(npm test)\n  ⎿  Running… (2m 3s)"), "long-running", "npm test"),
        ("$ sleep 600\n", UNKNOWN, "no prompt"),
        ("me@host:~/app$ ", "idle", "prompt"),
        ("› \n  ? for shortcuts", "idle", "prompt"),
        (agent_box(), "idle", "prompt"),
        ("╭─────╮\n│ >   │\n╰─────╯", "idle", "prompt"),
        (agent_box("\x1b[2mTry a refactor\x1b[22m"), "idle", "prompt"),
        ("$ pytest\n== 3 passed in 1.2s ==\n$ ", "idle", "prompt"),
        (agent_box(above="Ran npm test. Do you want to go on?"), "idle", "prompt"),
        (agent_box("half a thought"), UNKNOWN, "draft"),
        (agent_box("\x1b[38;2;2;2;2mcoloured\x1b[0m"), UNKNOWN, "draft"),
        (agent_box("half\x1b[2m a suggestion\x1b[0m"), UNKNOWN, "draft"),
        ("$ npm test", UNKNOWN, "draft"),
        ("Do you want to proceed?\n❯ 1. Yes\n  2. No", UNKNOWN, "dialog"),
        ("some output", UNKNOWN, "no prompt"),
        ("$ \nmore\noutput", UNKNOWN, "no prompt"),
        ("", UNKNOWN, "no prompt"),
        (agent_box(above="✻ Thinking… (12s · esc to interrupt)"), "active", "working marker"),
        ("$ npm test\n", "long-running", "npm test"),
        ("$ cargo build\n   Compiling serde", "long-running", "cargo build"),
        (agent_box(above="● Bash(pytest -q)\n✻ Running… (esc to interrupt)"), "long-running", "pytest"),
    ],
    ids=range(23),
)
def test_a_steady_screen(tmux, clock, screen, later, evidence):
    tmux.show("w", screen)
    states = []
    for seconds in (59, 1, 0):
        (pane,) = tmux.panes()
        states.append(pane["state"])
        clock(seconds=seconds)
    assert states == (["idle-candidate", "idle-candidate", "idle"] if later == "idle" else [later] * 3)
    assert (pane["name"], evidence in pane["evidence"]) == ("w:0.0", True)


def test_only_a_material_change_is_activity(tmux, clock):
    states = []
    for screen in ("⠋ 10:01:02 1.2k tokens 9s", "⠙ 10:02:07 1.9k tokens 1m 14s", "wrote a.py", "wrote a.py"):
        tmux.show("w", f"{screen}\n$ ")
        states.append(tmux.state())
        clock(seconds=61)
    assert states == ["idle-candidate", "idle", "active", "idle"]


def test_a_working_marker_that_never_moves_becomes_suspect(tmux, clock):
    tmux.show("w", agent_box(above="esc to interrupt"))
    tmux.panes()
    clock(minutes=15)
    assert tmux.state() == UNKNOWN


def test_one_screen_a_tick_the_worst_first_and_none_starves(tmux, clock):
    for session, screen in (("a", "$ "), ("b", "quiet"), ("c", "$ make test\n")):
        tmux.show(session, screen)
    assert [tmux.shown() for _ in range(4)] == [["b"], ["a"], ["b"], ["a"]]
    clock(minutes=15)
    assert [tmux.shown() for _ in range(4)] == [["c"], ["b"], ["a"], ["b"]]


def test_a_vanished_pane_is_reported_once(tmux):
    for session in "ab":
        tmux.show(session, "$ ")
    tmux.panes()
    tmux("kill-session", "-t", "b")
    assert "vanished" in tmux.panes()[1]["evidence"]
    assert len(tmux.panes()) == 1


def test_no_server_and_no_match_are_failures(box, tmux):
    result = box.cli("panes", "--socket", tmux.socket)
    assert (result.exit_code, result.stdout) == (3, "")
    for session in ("work", "other"):
        tmux.show(session, "$ ")
    assert [pane["name"] for pane in tmux.panes("--target", "work")] == ["work:0.0"]
    assert box.cli("panes", "--socket", tmux.socket, "--target", "wrok").exit_code == 3


def test_screens_are_masked(tmux):
    tmux.show("w", f"{'x' * 60} {TOKEN}\n$ export A={TOKEN}")
    assert TOKEN[4:14] not in json.dumps(tmux.panes())


def test_another_multiplexer_and_added_patterns(box):
    box.write("one", "λ ")
    box.write("payloadlint.toml", "panes.prompt = ['^λ']")
    flags = ["--list-command", "echo one first; echo 'two;x'", "--read-command", "cat", "--format", "json"]
    panes = json.loads(box.cli("panes", *flags).stdout)["panes"]
    assert [(pane["name"], pane["state"]) for pane in panes] == [("first", "idle-candidate"), ("two;x", UNKNOWN)]


@pytest.mark.parametrize("format_", ["text", "json"])
def test_in_a_loop_only_delivered_ticks_turn_the_rotation(box, tmux, format_):
    for session in "ab":
        tmux.show(session, f"screen-{session}")
    loop = Monitor(box, f"!payloadlint panes --socket {shlex.quote(tmux.socket)} --format {format_}")
    assert (loop.tick(), "screen-a" in loop.prompt) == ("sent", True)
    assert [loop.tick(), loop.tick(), loop.tick()] == ["unchanged"] * 3
    assert "screen-b" in box.cli("render", "payload.md", "--dry-run").stdout
    assert (loop.tick("--force"), "screen-b" in loop.prompt) == ("sent", True)
    tmux("kill-session", "-t", "b")
    assert [loop.tick(), "vanished" in loop.prompt, loop.tick()] == ["sent", True, "unchanged"]


def test_the_starter(box, tmux, monkeypatch):
    tmux.show("w", "$ ")
    monkeypatch.setenv("TMUX", f"{tmux.socket},0,0")
    box.git("init")
    box.cli("init", "worker-watch")
    assert "w:0.0 idle-candidate" in box.cli("render", "payload.md").stdout


def test_a_mistyped_target_fails_though_another_matches(box, tmux):
    tmux.show("workers", "$ ")
    result = box.cli("panes", "--socket", tmux.socket, "-t", "workers", "-t", "wrokers")
    assert (result.exit_code, "wrokers" in result.stderr) == (3, True)
