"""Timing commands against each other."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("payloadlint"))


def seconds(*commands, runs=5):
    """The median time of each command. They take turns, so that a slow moment hits them alike."""
    samples = [[] for _ in commands]
    for _ in range(runs + 1):
        for command, taken in zip(commands, samples, strict=True):
            began = time.perf_counter()
            done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            taken.append(time.perf_counter() - began)
            assert done.returncode in (0, 1) and b"Traceback" not in done.stderr, (command, done.stderr)
    return [statistics.median(taken[1:]) for taken in samples]


def ratio(slow, fast, runs=5):
    ours, theirs = seconds(slow, fast, runs=runs)
    return ours / theirs, f"{ours * 1000:.0f} ms / {theirs * 1000:.0f} ms"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")
    return name
