"""Without what Windows lacks, `check` works and a query is refused in plain words."""

import subprocess
import sys

import pytest

from tests.support import CLEAN

AS_ON_WINDOWS = """
import os, selectors, signal, subprocess, sys
sys.modules["fcntl"] = None
del os.killpg, os.setsid, os.getsid, os.getpgid, signal.SIGHUP, signal.SIGKILL, selectors.PollSelector
from payloadlint.__main__ import main
main()
"""


def on_windows(*arguments):
    return subprocess.run([sys.executable, "-c", AS_ON_WINDOWS, *arguments], capture_output=True, text=True)


def test_help():
    assert "render" in on_windows("--help").stdout


def test_check_searches_a_repository(box):
    box.git("init")
    box.write("payload.md", CLEAN + "PR #12 is blocked on review.\n")
    result = on_windows("check")
    assert (result.returncode, "hardcoded-state" in result.stdout) == (1, True), result.stderr


@pytest.mark.parametrize("command", ["render payload.md --dry-run", "run payload.md -- agent", "status", "mcp git"])
def test_what_needs_processes_or_locks_is_refused(box, command):
    box.write("payload.md", CLEAN)
    result = on_windows(*command.split())
    assert (result.returncode, "needs Linux or macOS" in result.stderr) == (2, True), result.stderr
