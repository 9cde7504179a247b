"""Kill `run` at random moments, and run many loops on one state.

python -m tests.tools.stress [KILLS [LOOPS]]

It runs on SQLite and, where its programs are installed, on a PostgreSQL server of its own.
"""

import contextlib
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import postgres
from tests.support import COUNTERS, FRAME, PROGRAM, front_matter, wait_for

PAYLOAD = (
    front_matter(progress="true", park_threshold=10**6, max_sends=10**6) + FRAME + COUNTERS + "!cat data\n\nDispatch.\n"
)
AGENT = """
mkdir "running$1" || echo overlap >> faults
{ grep -c interrupted; echo "$PAYLOADLINT_TICK"; } | xargs >> "calls$1"
sleep 0.05; rmdir "running$1"; echo OUTCOME: dispatch x
"""


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.url = os.environ.get("PAYLOADLINT_STATE_URL")
        folder.mkdir()
        (folder / "payload.md").write_text(PAYLOAD)
        (folder / "data").write_text("x")
        self.options = {
            "cwd": folder,
            "env": {**os.environ, "PAYLOADLINT_STATE_DIR": str(folder / "state"), "TMPDIR": str(folder), "CI": ""},
            "text": True,
        }

    def start(self, key=""):
        command = [*PROGRAM, "run", "payload.md", "--force", f"--key=k{key}", "--", "sh", "-c", AGENT, "sh", key]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **self.options)

    def let_the_lease_lapse(self):
        """As it would in 30 seconds. The server may still be ending the killed tick's last transaction."""
        if self.url:
            others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'payloadlint'"
            wait_for(lambda: not postgres.sql(self.url, f"SELECT 1 {others}"))
            postgres.sql(self.url, "UPDATE payloadlint_leases SET expires = now()")

    def ask(self, *arguments):
        return subprocess.run([*PROGRAM, *arguments, "--format", "json"], capture_output=True, **self.options).stdout

    def faults(self):
        verdict = "ok"
        if not self.url:
            with contextlib.closing(sqlite3.connect(self.folder / "state" / "state.sqlite3")) as connection:
                verdict = connection.execute("PRAGMA integrity_check").fetchone()[0]
        return [verdict] * (verdict != "ok") + ["two agents ran at once"] * (self.folder / "faults").exists()


def kill_at_random(folder, kills):
    """What went wrong, if anything."""
    rig, chance = Rig(folder), random.Random(7)
    rig.start().communicate()
    began = time.monotonic()
    rig.start().communicate()
    length = time.monotonic() - began
    faults = []
    for _ in range(kills):
        tick = rig.start()
        time.sleep(length * chance.uniform(0.3, 1.1))
        tick.kill()
        faults += [error for error in [tick.communicate()[1]] if "Traceback" in error or tick.returncode > 0]
        rig.let_the_lease_lapse()
    while (folder / "running").exists() or json.loads(rig.ask("log", "payload.md").splitlines()[-1])[
        "result"
    ] != "sent":
        rig.start().communicate()
    rig.start().communicate()
    log = {
        entry["cycle"]: entry["result"]
        for line in rig.ask("log", "payload.md").splitlines()
        if (entry := json.loads(line))["result"] != "busy"
    }
    calls = [(int(line.split(":")[1]), line[0] != "0") for line in (folder / "calls").read_text().splitlines()]
    faults += ["a cycle is missing"] * (sorted(log) != list(range(1, len(log) + 1)))
    faults += [f"cycle {cycle} is not in the log" for cycle, _ in calls if cycle not in log]
    faults += [
        f"cycle {cycle} was not warned" for cycle, warned in calls if log.get(cycle - 1) == "failed" and not warned
    ]
    return faults + ["a cycle was sent twice"] * (len(dict(calls)) != len(calls)) + rig.faults()


def run_at_once(folder, loops, rounds=3):
    rig = Rig(folder)
    faults = []
    for _ in range(rounds):
        for tick in [rig.start(str(number)) for number in range(loops)]:
            faults += [error for error in [tick.communicate()[1]] if error or tick.returncode]
    counts = [(loop["cycle"], loop["no_change"]) for loop in json.loads(rig.ask("status"))["loops"]]
    return faults + ["a tick was lost"] * (counts != [(rounds, rounds)] * loops) + rig.faults()


def stress(name, kills, loops, new_url=lambda: ""):
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        for test, size in ((kill_at_random, kills), (run_at_once, loops)):
            os.environ["PAYLOADLINT_STATE_URL"] = new_url()
            found += test(Path(scratch, test.__name__), size)
    print("\n".join(found) or f"{name}: {kills} kills and {loops} loops at once: nothing lost", flush=True)
    return found


if __name__ == "__main__":
    sizes = list(map(int, [*sys.argv[1:], *["1000", "50"][len(sys.argv) - 1 :]]))
    faults = stress("SQLite", *sizes)
    if postgres.PROGRAMS:
        with postgres.Server() as server:
            faults += stress("PostgreSQL", *sizes, server.new_database)
    sys.exit(bool(faults))
