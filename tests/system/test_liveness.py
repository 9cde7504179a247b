"""A recorded process is found again, and an agent's whole tree is ended."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from payloadlint.system import liveness
from tests.support import Monitor, is_running, wait_for


def detached(script):
    """A shell command that runs `script` in a session of its own. macOS has no setsid(1)."""
    return f"{sys.executable} -c 'import os, sys; os.setsid(); os.execvp(\"sh\", sys.argv[1:])' sh -c '{script}'"


def test_a_process_is_alive_until_it_is_a_zombie():
    with subprocess.Popen(["sleep", "600"]) as child:
        known = liveness.identify(child.pid)
        assert liveness.is_alive(known)
        assert not liveness.is_alive(known._replace(birth=known.birth + "0"))
        child.kill()
        wait_for(lambda: not liveness.is_alive(known))
    assert liveness.identify(child.pid).birth == ""


@pytest.mark.skipif(sys.platform != "linux", reason="it is the form that Linux has")
def test_the_stored_form_on_linux_is_the_boot_and_the_clock_ticks_since():
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    ticks = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    assert liveness.is_alive(liveness.ProcessId(os.getpid(), f"{boot}:{ticks}"))
    assert not liveness.is_of_this_boot(liveness.ProcessId(os.getpid(), f"another-boot:{ticks}"))


def test_the_stored_form_on_macos_is_what_ps_prints(monkeypatch):
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: 1_777_881_600.75)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert liveness.identify(os.getpid()).birth == "Mon May  4 08:00:00 2026"


def test_a_timeout_ends_tool_calls_in_sessions_of_their_own_but_no_daemon(box):
    loop = Monitor(box)
    tool = detached('trap "" TERM; (sleep 600 & echo $! > left); echo $$ > tool; exec sleep 600')
    daemon = detached("echo $$ > daemon; exec sleep 600")
    loop.agent(f"({daemon} &) > /dev/null 2>&1; {tool}; true")
    assert loop.run("--timeout", "3s").exit_code == 4
    running = [is_running(box.pid(name)) for name in ("tool", "left", "daemon")]
    os.kill(box.pid("daemon"), signal.SIGKILL)
    assert running == [False, False, True]


def test_a_skipped_tick_does_not_import_psutil(box):
    loop = Monitor(box)
    loop.run()
    tick = box.spawn("run", "payload.md", "--", "agent", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imports = tick.communicate()[1]
    assert (loop.log()[-1]["result"], "click" in imports, "psutil" in imports) == ("unchanged", True, False)
