"""One loop on several machines. A machine is a process with a state folder of its own."""

import contextlib
import os
import select
import shlex
import signal
import socket
import sys
import tempfile
import threading
from collections import Counter
from datetime import timedelta
from itertools import count
from urllib.parse import quote

import pytest
from freezegun import freeze_time

from payloadlint.store.base import FORMAT
from tests import postgres
from tests.support import PROGRAM, Monitor, Task, is_running, wait_for

WAITS = "echo $$ > pid; until [ -f go ]; do sleep 0.02; done; cat reply"
MACHINES = count()


def elsewhere(loop, *flags, **variables):
    environment = {**os.environ, "PAYLOADLINT_STATE_DIR": str(loop.box.root / f"machine{next(MACHINES)}"), **variables}
    return loop.box.spawn("run", "payload.md", *flags, "--", "agent", env=environment)


def holder(box, **variables):
    """A loop whose agent is running under a short lease."""
    loop = Monitor(box)
    loop.agent(WAITS)
    tick = elsewhere(loop, **{"PAYLOADLINT_LEASE": "3s", **variables})
    box.pid("pid")
    os.rename(box.bin / "agent", box.bin / "first-agent")
    loop.agent("echo OUTCOME: dispatch successor")
    return loop, tick


def lapse(url):
    wait_for(lambda: not postgres.sql(url, "SELECT 1 FROM payloadlint_leases WHERE expires > clock_timestamp()"))


def history(loop):
    return [(tick["result"], tick["outcome"]) for tick in loop.log() if tick["result"] != "busy"]


def test_eight_new_machines_make_one_schema_and_one_call(box, shared):
    loop = Monitor(box)
    ticks = [elsewhere(loop) for _ in range(8)]
    assert [(tick.communicate()[1], tick.returncode) for tick in ticks] == [("", 0)] * 8
    assert (loop.calls, Counter(tick["result"] for tick in loop.log())["sent"], len(loop.log())) == (1, 1, 8)
    assert postgres.sql(shared, "SELECT version FROM payloadlint_format") == [(FORMAT,)]
    assert list(box.root.glob("machine*")) == []


def test_a_lease_is_renewed_while_the_agent_runs(box, shared):
    loop, tick = holder(box)
    ((first,),) = postgres.sql(shared, "SELECT expires FROM payloadlint_leases")
    wait_for(lambda: postgres.sql(shared, f"SELECT clock_timestamp() > '{first}'")[0][0])
    assert (loop.tick(), loop.status()["state"]) == ("busy", "running")
    box.write("go", "")
    tick.communicate()
    assert (tick.returncode, loop.tick()) == (0, "unchanged")


def test_a_killed_holder(box, shared):
    loop, tick = holder(box)
    tick.kill()
    os.kill(box.pid("pid"), signal.SIGKILL)
    tick.communicate()
    lapse(shared)
    assert loop.status()["state"] == "failing"
    wait_for(lambda: loop.tick() == "sent")
    assert (history(loop), "was interrupted" in loop.prompt) == ([("failed", None), ("sent", "dispatch")], True)


def test_a_frozen_holder_never_writes_over_its_successor(box, shared):
    loop, tick = holder(box)
    tick.send_signal(signal.SIGSTOP)
    try:
        box.write("go", "")
        lapse(shared)
        wait_for(lambda: loop.tick() == "sent")
        before = postgres.sql(shared, "SELECT * FROM payloadlint_loops, payloadlint_documents ORDER BY part, number")
    finally:
        tick.send_signal(signal.SIGCONT)
    assert ("lease lapsed" in tick.communicate()[1], tick.returncode) == (True, 7)
    assert (
        postgres.sql(shared, "SELECT * FROM payloadlint_loops, payloadlint_documents ORDER BY part, number") == before
    )
    assert history(loop) == [("failed", None), ("sent", "dispatch")]


@contextlib.contextmanager
def cable(server):
    """A second socket that leads to the server, and an event that makes it fall silent."""
    is_cut, is_over = threading.Event(), threading.Event()

    def relay(listener):
        peers = {}
        while not is_cut.is_set():
            for ready in select.select([listener, *peers], [], [], 0.02)[0]:
                if ready is listener:
                    near, far = listener.accept()[0], socket.socket(socket.AF_UNIX)
                    far.connect(f"{server.folder}/.s.PGSQL.5432")
                    peers |= {near: far, far: near}
                else:
                    peers[ready].sendall(ready.recv(65536))
        is_over.wait()
        for peer in peers:
            peer.close()

    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/.s.PGSQL.5432")
        listener.listen()
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        try:
            yield folder, is_cut
        finally:
            is_cut.set()
            is_over.set()


def test_a_holder_that_is_cut_off_ends_its_agent_before_its_lease_lapses(box, shared, postgres_server):
    with cable(postgres_server) as (folder, is_cut):
        url = shared.replace(str(postgres_server.folder), folder) + "&connect_timeout=2"
        loop, tick = holder(box, PAYLOADLINT_STATE_URL=url, PAYLOADLINT_LEASE="4s")
        is_cut.set()
        lapse(shared)
        assert not is_running(box.pid("pid"))
        assert loop.tick() == "sent"
        assert ("cannot reach the state" in tick.communicate()[1], tick.returncode) == (True, 7)
    assert history(loop) == [("failed", None), ("sent", "dispatch")]


def test_the_server_restarts_in_the_middle_of_a_tick(box, shared, postgres_server):
    loop, tick = holder(box, PAYLOADLINT_LEASE="60s")
    postgres_server.control("stop")
    try:
        box.write("go", "")
        wait_for(lambda: not is_running(box.pid("pid")))
        result = loop.run()
    finally:
        postgres_server.control("start")
    assert (result.exit_code, "cannot reach" in result.stderr, loop.events) == (7, True, ["state"])
    assert (tick.communicate()[1], tick.returncode, loop.tick(), loop.calls) == ("", 0, "unchanged", 1)


def test_machines_whose_clocks_differ_agree(box, shared):
    loop = Monitor(box)
    results = []
    for hours in (-1, 1, 0):
        with freeze_time(timedelta(hours=hours), tick=True):
            results.append(loop.tick())
            assert loop.status()["state"] == "ok"
    times = [tick["at"] for tick in loop.log()]
    assert (results, times) == (["sent", "unchanged", "unchanged"], sorted(times))


def test_the_password_reaches_nobody_and_outcome_still_works(box, shared):
    loop = Monitor(box, "!sh query", ping="env >> seen")
    box.write("query", "env >> seen; cat $PAYLOADLINT_STATE_PASSWORD_FILE")
    loop.agent(f"sh query; {shlex.join(PROGRAM)} outcome payload.md dispatch $(cat $PAYLOADLINT_STATE_PASSWORD_FILE)")
    result = loop.run()
    assert (result.exit_code, loop.log()[-1]["outcome"], result.stdout) == (0, "dispatch", "[masked]")
    stored = str(postgres.sql(shared, "SELECT * FROM payloadlint_loops, payloadlint_documents"))
    assert "s3cr3t" not in box.read("seen") + loop.prompt + stored


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://loops:hunter2x@/db?host={folder}",
        "postgresql:///db?user=loops&password=hunter2x&host={folder}",
        "postgresql://loops:hunter2x@/db?host={folder}&nonsense=1",
        "postgresql://loops:hunter2x%zz@/db?host={folder}",
        "postgresql://loops:hunter2x/b@/db?host={folder}",
        "postgresql://loops:b@hunter2x@/db?host={folder}",
        "mysql://loops:hunter2x@/db",
        "password=hunter2x",
    ],
)
def test_a_url_that_leads_nowhere_is_no_fresh_loop(box, monkeypatch, url):
    monkeypatch.setenv("PAYLOADLINT_STATE_URL", url.format(folder=quote(str(box.work))))
    loop = Monitor(box, notify="cat >> notices; env | grep ^PAYLOADLINT >> notices")
    results = [loop.run(), box.cli("status")]
    assert ([result.exit_code for result in results], loop.calls) == ([7, 7], 0)
    assert "hunter2x" not in results[0].output + results[1].output + box.read("notices")


def test_without_the_extra_the_message_says_how_to_install_it(box, monkeypatch):
    monkeypatch.setenv("PAYLOADLINT_STATE_URL", "postgresql:///db")
    monkeypatch.setitem(sys.modules, "payloadlint.store.postgres", None)
    result = box.cli("status")
    assert (result.exit_code, "payloadlint[postgres]" in result.stderr) == (7, True)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE payloadlint_format SET version = 99",
        "DROP TABLE payloadlint_format",
        "DELETE FROM payloadlint_loops",
        "UPDATE payloadlint_loops SET checksum = 1",
    ],
)
def test_a_newer_or_damaged_schema_is_left_untouched(box, shared, damage):
    loop = Monitor(box)
    loop.run()
    postgres.sql(shared, damage)
    before = [postgres.sql(shared, f"SELECT * FROM payloadlint_{table}") for table in ("loops", "documents", "leases")]
    result = loop.run("--force")
    assert (result.exit_code, "To recover" in result.stderr, loop.calls) == (7, True, 1)
    assert [
        postgres.sql(shared, f"SELECT * FROM payloadlint_{name}") for name in ("loops", "documents", "leases")
    ] == before


def test_copy_state_overwrites_no_loop(box, shared, monkeypatch):
    loop = Monitor(box)
    loop.run("--name", "both")
    with monkeypatch.context() as local:
        local.delenv("PAYLOADLINT_STATE_URL")
        for name in ("both", "both", "local", "local"):
            loop.run("--name", name)
        before = [box.cli(command, "local").stdout for command in ("log", "show")]
    assert box.cli("copy-state", shared).stdout == "Left both: it is already there.\nCopied local.\n"
    assert [box.cli(command, "local").stdout for command in ("log", "show")] == before
    loop.run("--name", "local")
    assert [len(box.json_lines("log", "both")), box.json_lines("log", "local")[-1]["result"]] == [1, "unchanged"]


def test_a_new_monitor_on_local_state_under_ci_says_so_once(box, monkeypatch):
    monkeypatch.setenv("CI", "true")
    assert Task(box).run("--key", "task").stderr == ""
    loop = Monitor(box)
    assert ["will not remember" in loop.run().stderr for _ in range(2)] == [True, False]


def test_a_standby_that_is_listed_first_is_passed_over(box, shared, postgres_server, monkeypatch):
    with postgres.Server() as standby:
        postgres.sql(standby.url("postgres"), f"CREATE DATABASE {shared.partition('@/')[2].partition('?')[0]}")
        postgres.sql(standby.url("postgres"), "ALTER ROLE loops SET default_transaction_read_only = on")
        monkeypatch.setenv("PAYLOADLINT_STATE_URL", shared.replace("host=", f"host={standby.folder},"))
        assert Monitor(box).tick() == "sent"
    assert postgres.sql(shared, "SELECT count(*) FROM payloadlint_loops") == [(1,)]


def test_a_role_that_may_not_create_tables_is_told_what_to_grant(box, shared, monkeypatch):
    postgres.sql(shared, f"CREATE ROLE guest LOGIN PASSWORD '{postgres.PASSWORD}'")
    postgres.sql(shared, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    monkeypatch.setenv("PAYLOADLINT_STATE_URL", shared.replace("loops:", "guest:"))
    loop = Monitor(box)
    result = loop.run()
    assert (result.exit_code, "GRANT USAGE, CREATE ON SCHEMA public TO the_role" in result.stderr) == (7, True)
    postgres.sql(shared, "GRANT USAGE, CREATE ON SCHEMA public TO guest")
    assert loop.tick() == "sent"


def test_the_message_for_a_malformed_url_shows_its_example_whole(box, monkeypatch):
    monkeypatch.setenv("PAYLOADLINT_STATE_URL", "mysql://db")
    message = box.cli("status").stderr
    assert ("postgresql://USER@HOST:PORT/DATABASE" in message, "[masked]" in message) == (True, False)
