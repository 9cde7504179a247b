"""Loops over simulated days. Each yields its figures as (what, at most, measured), for the tests and the benchmark."""

import json
from datetime import timedelta

from freezegun import freeze_time

from tests.support import FRAME, NOTIFY, Monitor, Task, fence

START = "2026-05-04 08:00"
STOP_WORD = "<promise>COMPLETE</promise>"


class Triage(Monitor):
    """Numbered issues in batches of five, and an agent that crashes on some of them."""

    def __init__(self, box, issues, crashing=()):
        super().__init__(box, fence("cat data", "name=issues key=number batch=5"))
        box.write("data", json.dumps([{"number": number} for number in range(1, issues + 1)]))
        self.crash_on(crashing)
        self.agent(
            """sed -n 's/^{"number": \\(.*\\)}$/\\1/p' prompt > batch
            if grep -qxFf crashing batch; then exit 1; fi
            cat batch >> handled; cat reply"""
        )

    def crash_on(self, numbers):
        self.box.write("crashing", "".join(f"{number}\n" for number in (-1, *numbers)))

    def drain(self, clock):
        for _ in range(100):
            if self.tick() == "empty":
                return
            clock(minutes=30)

    @property
    def handled(self):
        return list(map(int, self.box.read("handled").split()))


class Plan(Monitor):
    """The `plan` starter, in a project whose tests are `make test`."""

    def __init__(self, box, items):
        self.box = box
        box.write("PLAN.md", "".join(f"- [ ] Build part {number}\n" for number in range(1, items + 1)))
        box.write("Makefile", "test:\n\t@cat report; test ! -s report\n")
        box.write("report", "")
        box.cli("init", "plan")

    def run(self, *flags):
        return super().run("--notify", NOTIFY, *flags)


def a_plan_with_red_tests(box, clock):
    loop = Plan(box, 5)
    loop.agent("perl -pi -e 's/\\[ \\]/[x]/' PLAN.md; echo FAILED test_cache > report; echo OUTCOME: dispatch all")
    status = loop.run("--every", "0s").exit_code
    yield "plan, red tests: agent calls until it parks", 10, loop.calls
    faults = [status != 6, "done" in loop.events, "FAILED test_cache" not in loop.prompt]
    yield "plan, red tests: done, or the failure not shown", 0, sum(faults)


def a_plan_that_loses_items(box, clock):
    loop = Plan(box, 25)
    loop.agent("perl -ni -e 's/\\[ \\]/[x]/; print unless /part 2[2-5]/' PLAN.md; echo OUTCOME: dispatch all")
    loop.run("--every", "0s")
    untold = [number for number in range(22, 26) if f"- Build part {number}\n" not in "".join(loop.notices)]
    yield "plan, 4 of 25 deleted: items that the owner is not told of", 0, len(untold)


def a_ralph_prompt(box, clock):
    loop = Task(box)
    box.write("PROMPT.md", f"Read PLAN.md and do the next task. When all are done, reply with {STOP_WORD}\n")
    loop.agent(f"cp calls work; [ $(wc -l < calls) -lt 3 ] || echo '{STOP_WORD}'")
    guards = ["--verify", "test $(wc -l < work) -ge 4", "--progress", "cksum calls 2> /dev/null || true"]
    guards += ["--stop-on", STOP_WORD, "--stop-after", "50"]
    for _ in range(6):
        box.cli("run", "PROMPT.md", *guards, "--", "agent")
    yield "Ralph, stop word on call 3 and green on call 4: calls past 4", 0, abs(loop.calls - 4)


def a_usage_limit(box, clock):
    loop = Task(box)
    loop.answer("usage limit reached", status=1)
    for _ in range(120):
        loop.run()
        clock(minutes=1)
    yield "task, usage limit for 120 ticks: agent calls", 10, loop.calls
    loop.answer("Back.")
    minutes = 0
    while loop.run().stdout != "Back.\n" and minutes < 100:
        clock(minutes=5)
        minutes += 5
    yield "task, usage limit: minutes until it carries on", 60, minutes


def a_burst_of_issues(box, clock):
    loop = Triage(box, 40, crashing=[13])
    loop.drain(clock)
    yield "40 issues, one crashes: agent calls", 20, loop.calls
    faults = [loop.handled.count(number) != (number != 13) for number in range(1, 41)]
    yield "40 issues: not handled once, or 13 not set aside", 0, sum(faults) + (loop.status()["set_aside"] != ["13"])


def a_burst_of_pull_requests(box, clock):
    loop = Monitor(box, fence("cat data", "queue key=number"), resend_after="6h")
    opened = []
    for number in range(11):
        opened.append({"number": number, "state": "BLOCKED"})
        box.write("data", json.dumps(opened))
        loop.run()
        clock(minutes=5)
    is_parked = loop.status()["state"] != "ok"
    opened[3]["state"] = "CLEAN"
    box.write("data", json.dumps(opened))
    yield "11 PRs in an hour: parked, or the ready one not sent", 0, is_parked + (loop.tick() != "sent")


def a_task_that_escalates(box, clock):
    loop = Task(box)
    loop.answer("OUTCOME: escalate-park token revoked")
    for _ in range(12):
        loop.run()
        clock(minutes=5)
    yield "task that escalates, 12 ticks: agent calls", 1, loop.calls
    yield "task that escalates: notices missing", 0, int(loop.events != ["agent"])


def outcomes_as_agents_write_them(box, clock):
    loop, repeated = Monitor(box), 0
    for reply in ("✅ OUTCOME: dispatch merged", "All done. OUTCOME: dispatch merged", "OUTCOME: escalate help"):
        loop.answer(reply)
        repeated += loop.run("--force").exit_code == 5
    yield "three loosely written outcomes: calls repeated", 0, repeated


def a_task_that_acts_and_fails(box, clock):
    loop = Task(box)
    loop.agent("grep -q 'Filed issue' prompt && exit; echo >> filed; echo Filed issue 12; exit 1")
    loop.run()
    loop.run()
    yield "task that files an issue and fails: issues filed", 1, len(box.read("filed"))


def a_small_prompt(box, clock):
    loop = Monitor(box)
    loop.run()
    own_text = loop.prompt[loop.prompt.index("Step 1") : loop.prompt.index("escalate-park.")]
    assert loop.prompt.startswith(FRAME[:12])
    yield "bytes of a monitor's frame and footer", 450, len(loop.prompt) - len(own_text) - len("escalate-park.")


SIMULATIONS = [
    a_plan_with_red_tests,
    a_plan_that_loses_items,
    a_ralph_prompt,
    a_usage_limit,
    a_burst_of_issues,
    a_burst_of_pull_requests,
    a_task_that_escalates,
    outcomes_as_agents_write_them,
    a_task_that_acts_and_fails,
    a_small_prompt,
]


def simulate(simulation, box):
    with freeze_time(START) as frozen:
        return list(simulation(box, lambda **step: frozen.tick(timedelta(**step))))
