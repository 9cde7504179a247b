"""What the tests share: a sandbox, payload fragments, and stand-ins for gh and the agent."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from click.testing import CliRunner

import payloadlint
from payloadlint.cli import cli
from payloadlint.system import liveness

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = [sys.executable, "-m", "payloadlint"]
FRAME = "Tick frame:\n- now: $(date -Iseconds)\n- cycle: <N>\n- last-action-timestamp: <ISO-8601>\n"
COUNTERS = (
    "- last-genuine-dispatch-time: <ISO-8601>\n- consecutive-no-change-ticks: <N>\n"
    "- consecutive-no-push-ticks: <N>\n- park-threshold: <N>\n"
)
CLEAN = f"""{FRAME}
Step 1: read the live state
  !gh pr list -R acme/app --limit 100 --json number,state,mergeable,mergeStateStatus,reviewDecision,statusCheckRollup

Step 2: act on what the output shows.

"""
SKELETON = f"""{FRAME}
Step 1: query with `!`
  !gh pr view <pr> -R <repo> --json mergeable,mergeStateStatus,reviewDecision
  !list_surfaces
  !find <dir> -newer <last-action-timestamp>
  !brain_search "<topic>"

Step 2: reason from that output
Step 3: dispatch, verify-and-decrement, or escalate-park
"""
NOTIFY = "cat >> notices; echo ==== >> notices; echo $PAYLOADLINT_EVENT >> events"
TOKEN = "ghp_" + "a1B2" * 9


def front_matter(**settings):
    named = {name.replace("_", "-"): value for name, value in settings.items()}
    return f"---\npayloadlint: {json.dumps(named)}\n---\n" if named else ""


def fence(script, options=""):
    return f"````! {options}\n{script}\n````"


def rules(text, **options):
    return [finding.rule for finding in payloadlint.check(text, **options)]


def errors(text):
    return [finding.rule for finding in payloadlint.check(text) if finding.severity == "error"]


def commands(text):
    return [query.command for query in payloadlint.parse(text).queries]


def wait_for(condition):
    for _ in range(3000):
        if value := condition():
            return value
        time.sleep(0.01)
    raise AssertionError("it never happened")


def is_running(pid):
    return bool(liveness.identify(pid).birth)


class Sandbox:
    def __init__(self, root, monkeypatch):
        self.root = root.resolve()
        self.work = self.root / "work"
        self.state = self.root / "state"
        self.bin = self.root / "bin"
        for folder in (self.work, self.bin):
            folder.mkdir()
        for name in list(os.environ):
            if (
                name.startswith(("PAYLOADLINT_", "GIT_", "GH_", "TMUX", "XDG_"))
                or name.endswith("_COLOR")
                or name == "CI"
            ):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(self.root))
        monkeypatch.setenv("TMUX_TMPDIR", str(self.root))  # so that no test can reach the user's own tmux
        monkeypatch.setenv("PAYLOADLINT_STATE_DIR", str(self.state))
        monkeypatch.setenv("PATH", f"{self.bin}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.chdir(self.work)
        self.program("gh", "echo 'the tests never reach GitHub' >&2; exit 4")

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        path = self.work / name
        return path.read_text() if path.exists() else ""

    def pid(self, name):
        return int(wait_for(lambda: self.read(name).strip()))

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/bash\n{script}\n")
        (self.bin / name).chmod(0o755)

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout

    def cli(self, *arguments, stdin=None):
        """The command, in this process, so that a frozen clock reaches it."""
        return CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False)

    def spawn(self, *arguments, **options):
        pipe = subprocess.PIPE
        return subprocess.Popen([*PROGRAM, *arguments], stdout=pipe, stderr=pipe, text=True, **options)

    def json_lines(self, *arguments):
        return [json.loads(line) for line in self.cli(*arguments, "--format", "json").stdout.splitlines()]

    def findings(self, *arguments, stdin=None):
        return json.loads(self.cli("check", "--format", "json", *arguments, stdin=stdin).stdout)["findings"]

    def render(self, body, *arguments, **settings):
        self.write("payload.md", f"{front_matter(**settings)}{body}\n")
        return self.cli("render", "payload.md", "--no-check", *arguments)

    def output(self, body, *arguments, **settings):
        """What a payload's one query printed."""
        result = self.render(body, *arguments, **settings)
        assert result.exit_code == 0, result.stderr
        _, _, data = result.stdout.partition("```data\n")
        return data.rpartition("\n```")[0]


class Monitor:
    """A loop that watches the file `data`, counts the lines of `done` as progress, and has a scripted agent."""

    def __init__(self, box, query="!cat data", **settings):
        self.box = box
        settings = {"progress": "cat done", "notify": NOTIFY, **settings}
        chosen = {name: value for name, value in settings.items() if value is not None}
        steps = f"\nStep 1: read\n{query}\n\nStep 2: dispatch, verify-and-decrement or escalate-park.\n"
        box.write("payload.md", front_matter(**chosen) + FRAME + COUNTERS + steps)
        box.write("data", "one\n")
        box.write("done", "")
        self.answer("OUTCOME: verify-and-decrement looked")

    def answer(self, reply, status=0):
        self.box.write("reply", reply + "\n")
        self.agent(f"cat reply; exit {status}")

    def agent(self, script):
        self.box.program("agent", f"cat > prompt; echo >> calls; {script}")

    def run(self, *flags):
        return self.box.cli("run", "payload.md", *flags, "--", "agent")

    def spawn(self, *flags):
        return self.box.spawn("run", "payload.md", *flags, "--", "agent")

    def tick(self, *flags):
        self.run(*flags)
        return self.log()[-1]["result"]

    def log(self):
        return self.box.json_lines("log", "payload.md")

    def show(self, *arguments):
        return self.box.json_lines("show", "payload.md", *arguments)[0]

    def status(self):
        return self.box.json_lines("status", "payload.md")[0]["loops"][0]

    @property
    def calls(self):
        return len(self.box.read("calls"))

    @property
    def notices(self):
        return self.box.read("notices").split("====\n")[:-1]

    @property
    def events(self):
        return self.box.read("events").split()

    @property
    def prompt(self):
        return self.box.read("prompt")


class Task(Monitor):
    def __init__(self, box, query="!cat data", **settings):
        super().__init__(box)
        box.write("payload.md", front_matter(notify=NOTIFY, **settings) + f"{FRAME}\n{query}\n")
