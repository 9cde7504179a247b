"""Print each speed ratio beside its target, from one run. Exits 1 if one is missed.

python -m tests.tools.benchmark [checking] [searching] [ticking] [simulating]

`skillsaw` and `rumdl` are compared when they are on PATH.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests import postgres
from tests.builtin.starters import simulate_merge_queue
from tests.simulations import SIMULATIONS, simulate
from tests.support import COUNTERS, FRAME, Sandbox, fence, front_matter
from tests.tools.accuracy import CORPUS, read_cases
from tests.tools.search_speed import searching
from tests.tools.timing import COMMAND, ratio, seconds, write

PYTHON = [sys.executable, "-c", "pass"]
# In a process of its own, since a child's peak memory starts from that of its parent.
PEAK_MEMORY = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def payloads():
    """Endless different payloads of about 45 lines and 2.3 KB, with a stale claim in one sentence of twenty."""
    cases = [case for path in CORPUS for case in read_cases(path)]
    lines = [case for case in cases if "fires" in case and "\n" not in case["text"] and case["text"][0].isalpha()]
    lines = [case for case in lines if "!`" not in case["text"]]  # under "For example:", a query is refused
    weights = [1 if case["fires"] else 19 for case in lines]
    chance = random.Random(1)
    while True:
        prose = [case["text"] for case in chance.choices(lines, weights, k=29)]
        query = f"!gh pr list -R acme/app{chance.randrange(10**6)} --limit 100 --json number,state,reviewDecision"
        steps = [
            f"Step {n + 2}: act\n" + "".join(f"- {line}\n" if n % 2 else f"{line}\n" for line in prose[n::4])
            for n in range(4)
        ]
        yield f"{FRAME}\nStep 1: read\n{query}\n!git log --oneline -{chance.randrange(1, 99)}\n\n" + "\n".join(steps)


def checking():
    texts = payloads()
    one = write("one.md", front_matter(vars={"repo": "acme/app"}) + next(texts))
    yield "check, one file / python -c pass", 16, *ratio([COMMAND, "check", one], PYTHON, runs=21)
    # Laid out as slash commands, since skillsaw reads only the files of an agent.
    names = [write(f"many/.claude/commands/p{number}.payload.md", next(texts)) for number in range(1000)]
    many = [COMMAND, "check", "many"]
    for rival, arguments, target in (
        ("skillsaw", ["lint", "many"], 0.5),
        ("rumdl", ["check", "--no-cache", *names], 10),
    ):
        if shutil.which(rival):
            yield f"check, 1,000 files / {rival}", target, *ratio(many, [rival, *arguments], runs=3)
        else:
            print(f"{rival} is not on PATH, so it is not compared")
    yield "check, 1,000 files / 100 files", 11, *ratio(many, [COMMAND, "check", *names[:100]], runs=3)
    short, long = (write(f"{count}.md", "\n".join(next(texts) for _ in range(count))) for count in (40, 400))
    yield "check, 18,000 lines / 1,800 lines", 11, *ratio([COMMAND, "check", long], [COMMAND, "check", short], runs=3)
    large = ""
    while len((large + (more := next(texts))).encode()) < 2**20:
        large += more + "\n"
    write("large.md", large)
    yield "seconds to check 1 MiB", 5, seconds([COMMAND, "check", "large.md"], runs=3)[0], ""
    for what, path, target in (("1,000 files", "many", 100), ("1 MiB", "large.md", 200)):
        printed = subprocess.run(
            [sys.executable, "-c", PEAK_MEMORY, COMMAND, "check", path], capture_output=True
        ).stdout
        megabytes = int(printed.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)
        yield f"peak MB of a process, {what}", target, megabytes, ""


def ticking():
    monitor = write(
        "monitor.md",
        front_matter(progress="echo 1") + FRAME + COUNTERS + "!ls monitor.md\n!echo hi | cat\n\nDispatch.\n",
    )
    tick = [COMMAND, "run", monitor, "--", "echo", "OUTCOME: dispatch x"]
    yield "skipped tick / python -c pass", 16, *ratio(tick, PYTHON, runs=21)
    rows = [{"number": n, "title": f"Fix bug {n}", "head": f"{n:040}", "state": "CLEAN"} for n in range(1000)]
    write("items.json", json.dumps(rows))
    items = write(
        "items.md",
        front_matter(max_bytes=200_000) + FRAME + COUNTERS + fence("cat items.json", "key=number") + "\nDispatch.\n",
    )
    yield "the same, with 1,000 items", 16, *ratio([COMMAND, "run", items, *tick[3:]], PYTHON, runs=21)
    age_the_state(ticks=100_000, loops=1000)
    yield "the same, after 100,000 ticks, among 1,000 loops", 16, *ratio(tick, PYTHON, runs=21)
    if postgres.PROGRAMS:
        with postgres.Server() as server:
            url = server.new_database()
            subprocess.run([COMMAND, "copy-state", url], check=True, stdout=subprocess.DEVNULL)
            shared = ["env", f"PAYLOADLINT_STATE_URL={url}", *tick]
            yield "the same on PostgreSQL / on SQLite", 3, *ratio(shared, ["env", *tick], runs=21)
    eight, single = (
        write(f"jobs{count}.md", front_matter(jobs=8) + FRAME + "!sleep 0.5; ls\n" * count) for count in (8, 1)
    )
    yield "8 queries of 0.5 s with jobs: 8 / one", 1.6, *ratio([COMMAND, "render", eight], [COMMAND, "render", single])


def age_the_state(ticks, loops):
    """Through the store's own calls: `ticks` for this loop, and as many again spread over the others."""
    from payloadlint.store.base import Access
    from payloadlint.store.opening import open_store
    from payloadlint.store.schema import LoggedTick, Result

    with open_store(Access.CREATE) as store, store.transaction(""):
        identity = next(one for one in store.identities() if one.path.endswith("monitor.md"))
        loop, memory = store.find(identity.id), store.memory(identity.id)
        for number in range(loops - 1):
            store.save(identity._replace(id=f"{number:012}"), loop)
            store.save_memory(f"{number:012}", memory)
        for number in range(ticks):
            for owner in (identity.id, f"{number % (loops - 1):012}"):
                store.append(owner, LoggedTick(loop.clock, number, Result.UNCHANGED, "no change, and no resend is due"))
        store.save_memory(
            identity.id, memory._replace(progress=(*(f"{n:032}" for n in range(10_000)), *memory.progress))
        )


def simulating():
    with pytest.MonkeyPatch.context() as patch:
        measured = simulate_merge_queue(Sandbox(Path(tempfile.mkdtemp(dir=".")), patch))
    yield "merge queue: agent calls in 72 ticks", 24, measured.calls, ""
    yield "merge queue: real changes missed", 0, measured.changes_missed, ""
    yield "merge queue: bytes in the largest prompt", 4500, measured.largest_prompt, ""
    silent = [measured.notices_naming_it != 1, not measured.status_names_it, not measured.prompt_names_it]
    yield "merge queue: places that miss the stuck PR", 0, sum(silent), "of one notice, status and the prompt"
    for simulation in SIMULATIONS:
        with pytest.MonkeyPatch.context() as patch:
            figures = simulate(simulation, Sandbox(Path(tempfile.mkdtemp(dir=".")), patch))
        yield from ((*figure, "") for figure in figures)


if __name__ == "__main__":
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["PAYLOADLINT_STATE_DIR"] = os.path.join(scratch, "state")
        for measure in (checking, searching, ticking, simulating):
            if sys.argv[1:] and measure.__name__ not in sys.argv[1:]:
                continue
            for name, target, value, detail in measure():
                missed |= value > target
                print(
                    f"{name:62} {value:6.2f}  at most {target:<4} {'MISSED' if value > target else 'ok':6}  {detail}",
                    flush=True,
                )
    sys.exit(missed)
