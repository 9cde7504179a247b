"""Each function of the policy by itself: exactly which fields it changes, and where its limits lie."""

import pytest

from payloadlint.config.settings import NEVER, Settings
from payloadlint.loop.policy import clock, closing, interventions, notices, outbox, sending, transitions
from payloadlint.loop.policy.closing import AgentReport
from payloadlint.loop.policy.outbox import Event
from payloadlint.loop.policy.sending import Ending, Observation, TickOptions
from payloadlint.store.schema import (
    BatchItem,
    Escalation,
    Loop,
    Notice,
    Outcome,
    PendingTick,
    RememberedOutcome,
    Result,
    Spending,
    StuckItem,
    Verification,
)
from payloadlint.text.times import DAY, HOUR

NOW = 10 * DAY
SETTINGS = Settings(park_threshold=3)
SAME = Observation("a")
DISPATCH, ESCALATE = Outcome("dispatch", "x"), Outcome("escalate-park", "help")
ITEM = StuckItem("prs", "7", 1)
BATCH = (BatchItem("id", "13"),)
RED = Verification(failure="exit status 1", failures=1)
UNTOLD, TOLD = (Escalation(NOW, "help"),), (Escalation(NOW, "help", told=True),)
PENDING = PendingTick(cycle=5, started=NOW - 9, deadline=NOW + 9, log_number=12, owner=(1, "b"))
QUIET = Loop("monitor", 3, can_stall=True, cycle=5, clock=NOW, last_action=NOW - 60, last_complete_cycle=4, seen="a")
QUIET = QUIET._replace(no_change=2, no_push=1)
SENDING = QUIET._replace(pending=PENDING, busy_since=NOW - 5, owed="a reason", recheck_at=NOW + 1)
PARKED = QUIET._replace(parked="stall", parked_at=NOW - 60, parked_sends=(NOW - 60,), notified={"parked": NOW})
AFRESH = {"no_change": 0, "no_push": 0, "parked": None, "parked_sends": (), "notified": {}}
SENT_TWICE = {"parked": "stall", "parked_sends": (NOW - HOUR + 6, NOW)}
UNCHANGED = ("unchanged", "no change, and no resend is due")


def changed(before, after):
    return {name: value for name, value in after._asdict().items() if value != getattr(before, name)}


def events(loop):
    return [(notice.event, bool(notice.facts.get("reminder"))) for notice in loop.notices]


@pytest.mark.parametrize(
    ("fields", "observation", "options", "ending"),
    [
        ({}, SAME, {}, UNCHANGED),
        ({}, SAME, {"render_only": True}, ("sent", "rendered")),
        ({}, Observation("b"), {}, ("sent", "the payload or its output changed")),
        ({}, Observation("a", news=True), {}, ("sent", "a query found something since the last tick")),
        ({}, Observation("a", batch=BATCH), {}, ("sent", "items are waiting")),
        ({"seen": None}, SAME, {}, ("sent", "no tick has completed yet")),
        ({"owed": "why"}, SAME, {}, ("sent", "why")),
        ({"last_action": NOW - HOUR + 5}, SAME, {}, ("sent", "no change, but resend-after (1h) has passed")),
        ({"last_action": NOW - HOUR + 6}, SAME, {}, UNCHANGED),
        ({"recheck_at": NOW + 0.5}, SAME, {}, ("sent", "the agent asked for a recheck")),
        ({"recheck_at": NOW + 1}, SAME, {}, UNCHANGED),
        ({"kind": "task", "sends": (NOW,) * 299}, SAME, {}, ("sent", "a task is sent on every tick")),
        ({"kind": "task", "sends": (NOW,) * 300}, SAME, {}, ("held", "max-sends (300 in 24h) is reached")),
        ({"parked_by_hand": True}, SAME, {"force": True}, ("parked", "parked by hand")),
        ({"stop_after": 2, "calls_since_resume": 1}, SAME, {"force": True}, ("sent", "forced")),
        ({"stop_after": 2, "calls_since_resume": 2}, SAME, {}, ("parked", "stop-after (2 agent calls) is reached")),
        ({}, Observation("b", empty=True), {"force": True}, ("empty", "every queue is empty")),
        ({}, Observation("b", empty=True), {"render_only": True}, ("sent", "every queue is empty")),
        ({"verification": RED}, Observation("a", empty=True), {}, ("sent", "`verify` failed")),
        ({"answers": ("x",)}, Observation("a", empty=True), {}, ("sent", "the owner has answered")),
        ({"sends": (NOW,) * 100}, SAME, {}, ("held", "max-sends (100 in 24h) is reached")),
        ({"sends": (NOW,) * 100}, SAME, {"render_only": True}, ("sent", "rendered")),
        ({"sends": (NOW - DAY, *(NOW,) * 99), "owed": "why"}, SAME, {}, ("sent", "why")),
        ({"parked": "stall", "verification": RED}, SAME, {}, ("parked", "no change since it parked")),
        ({"parked": "stall"}, SAME, {"force": True}, ("sent", "forced")),
        ({"parked": "stall", "last_action": NOW - DAY}, SAME, {}, ("sent", "parked, but a day has passed")),
        (SENT_TWICE, Observation("b"), {}, ("parked", "changed, but already sent twice in 1h")),
        (SENT_TWICE, Observation("a", batch=BATCH), {}, ("sent", "parked, but items are waiting")),
        (
            SENT_TWICE | {"parked": "agent"},
            Observation("b", items_changed=True),
            {},
            ("parked", "changed, but already sent twice in 1h"),
        ),
        (
            {"parked": "stall", "parked_sends": (NOW - HOUR, NOW)},
            Observation("b"),
            {},
            ("sent", "parked, but the payload or its output changed"),
        ),
    ],
)
def test_decide(fields, observation, options, ending):
    assert sending.decide(QUIET._replace(**fields), observation, SETTINGS, NOW, TickOptions(**options))[:2] == ending


@pytest.mark.parametrize("kind", ["monitor", "task"])
@pytest.mark.parametrize(("failures", "wait"), [(3, "4m"), (4, "9m"), (6, "39m"), (7, "59m"), (900, "59m")])
def test_the_backoff_doubles_up_to_an_hour(kind, failures, wait):
    loop = QUIET._replace(kind=kind, agent_failures=failures, failed_at=NOW - 60)
    reason = f"the agent failed {failures} times in a row; the next try is in {wait}"
    assert sending.decide(loop, SAME, Settings(max_sends=NEVER), NOW, TickOptions())[:2] == ("held", reason)


@pytest.mark.parametrize(
    ("fields", "observation", "counts"),
    [
        ({}, Observation("b"), True),
        ({}, Observation("b", empty=True), False),
        ({"verification": RED}, Observation("b", empty=True), True),
        ({}, Observation("b", batch=BATCH), False),
        ({}, Observation("b", only_arrivals=True), False),
        ({"last_action": NOW - HOUR}, Observation("b", only_arrivals=True), True),
    ],
)
def test_what_counts_towards_parking(fields, observation, counts):
    assert sending.counts_towards_parking(QUIET._replace(**fields), observation, SETTINGS, NOW) == counts


def test_a_day_of_spending():
    loop = QUIET._replace(spending=(Spending(NOW - DAY, 9, 9), *[Spending(NOW - 1, 0.1, None)] * 8))
    assert sending.spent_in_a_day(loop, NOW) == (NOW, 0.8, None)
    assert [sending.has_reached_max_cost(loop, Settings(max_cost=cap), NOW) for cap in (0.8, 0.81)] == [True, False]
    assert not sending.has_reached_max_cost(QUIET, Settings(max_cost=0.5), NOW)
    assert not sending.has_reached_max_sends(QUIET._replace(sends=(NOW,) * 999), Settings(max_sends=NEVER), NOW)


def test_a_clock_that_steps_back_takes_every_time_with_it():
    def loop_at(now):
        times = ("last_action", "last_dispatch", "recheck_at", "parked_at", "failed_at", "busy_since", "clock")
        return Loop(
            **dict.fromkeys(times, now),
            pending=PENDING._replace(started=now, deadline=now + 1),
            sends=(now,),
            parked_sends=(now,),
            spending=(Spending(now, 1, 1),),
            outcomes=(RememberedOutcome(now, "x"),),
            escalations=(Escalation(now, "x"),),
            notices=(Notice(1, now, "done", {}),),
            notified={"parked": now},
        )

    assert clock.at_time(loop_at(NOW), NOW - 0.5) == loop_at(NOW - 0.5)._replace(rewound=0.5)
    assert clock.at_time(loop_at(NOW), NOW - 2) == loop_at(NOW - 2)._replace(rewound=2, clock_stepped_back=True)
    assert changed(loop_at(NOW), clock.at_time(loop_at(NOW), NOW + 1)) == {"clock": NOW + 1}


def test_overrun():
    busy = transitions.found_busy(QUIET._replace(timeout=60))
    later = [transitions.found_busy(clock.at_time(busy, NOW + seconds)) for seconds in (60, 61)]
    sent = [clock.at_time(SENDING, NOW + seconds) for seconds in (9, 10)]
    assert [clock.overrun(loop) for loop in (QUIET, *later, *sent)] == [0, 0, 61, 0, 19]
    assert events(transitions.found_busy(transitions.found_busy(sent[1]))) == [("failing", False)]


@pytest.mark.parametrize(
    ("starts", "every", "is_rare"),
    [
        ([0], None, False),
        ([0, HOUR - 2], None, True),
        ([0, 60, DAY], None, False),
        ([0, 1, DAY, 2 * DAY], None, True),
        ([0], HOUR, True),
    ],
)
def test_how_often_a_loop_ticks(starts, every, is_rare):
    loop = QUIET
    for start in starts:
        loop = transitions.note_tick(loop, start, every)
    assert clock.ticks_rarely(loop) == is_rare


def test_configure():
    settings = Settings(park_threshold=4, timeout=5, stop_after=6)
    before = PARKED._replace(verification=RED, stop_word="DONE")
    assert changed(before, transitions.configure(before, "task", settings, "digest")) == {
        "kind": "task",
        "park_threshold": 4,
        "can_stall": False,
        "timeout": 5,
        "stop_after": 6,
        "text": "digest",
        "verification": Verification(),
        "stop_word": None,
        **AFRESH,
    }
    guarded = Settings(park_threshold=3, progress="x", verify="y")
    assert changed(before, transitions.configure(before, "task", guarded, "")) == {"kind": "task"}


def test_observe():
    old, recent = NOW - DAY, NOW - DAY + 1
    before = PARKED._replace(sends=(old, recent), spending=(Spending(old, 1, 1), Spending(recent, 1, 1)))
    baseline = transitions.observe(before, Observation("a", progress=2), NOW)
    assert changed(before, baseline) == {
        "cycle": 6,
        "has_baseline": True,
        "sends": (recent,),
        "spending": ((recent, 1, 1),),
    }
    progressed = transitions.observe(baseline, Observation("a", progress=1), NOW)
    assert changed(baseline, progressed) == {"cycle": 7, "owed": "progress was made", **AFRESH}
    emptied = transitions.observe(PARKED, Observation("a", empty=True), NOW)
    assert changed(PARKED, emptied) == {"cycle": 6, "seen": "empty", **AFRESH}
    for held in (PARKED._replace(parked_by_hand=True), PARKED._replace(verification=RED)):
        assert changed(held, transitions.observe(held, Observation("a", empty=True), NOW)) == {"cycle": 6}


def test_a_stuck_or_set_aside_item_is_told_once():
    loop = QUIET._replace(agent_failures=3)
    for _ in range(2):
        loop = transitions.observe(loop, Observation("a", stuck=(ITEM,), set_aside=(BatchItem("id", "13"),)), NOW)
        loop = notices.queue_due(loop, SETTINGS)
    assert (events(loop), loop.stuck, loop.agent_failures) == ([("set-aside", False), ("stuck", False)], (ITEM,), 0)


def test_pass_over():
    before = QUIET._replace(failures=5, agent_failures=4, busy_since=1)
    skipped = {"calls_saved": 1, "busy_since": None}
    assert changed(before, transitions.pass_over(before, Ending(Result.HELD, "why"))) == {
        "failures": 4,
        "held": "why",
        **skipped,
    }
    assert changed(before, transitions.pass_over(before, Ending(Result.EMPTY, ""))) == {"failures": 0, **skipped}
    assert transitions.pass_over(before, Ending(Result.DONE, "")) == before


@pytest.mark.parametrize(
    ("fields", "counts", "options", "pending", "sends"),
    [
        ({}, True, TickOptions(), {}, 1),
        ({"answers": ("a",)}, False, TickOptions(render_only=True), {"counts": False, "answers_shown": 1}, 0),
        ({"no_change": 3}, True, TickOptions(), {"counts": False, "escalating": True}, 1),
        ({"no_change": 3}, False, TickOptions(), {"counts": False}, 1),
        ({"no_change": 3, "parked": "stall"}, True, TickOptions(), {"counts": False}, 1),
        ({"no_change": 3, "can_stall": False}, True, TickOptions(), {}, 1),
    ],
)
def test_begin(fields, counts, options, pending, sends):
    loop = transitions.begin(QUIET._replace(awaited_log_number=3, **fields), PENDING, counts, SETTINGS, options)
    assert (loop.pending, loop.sends) == (PENDING._replace(**pending), (PENDING.started,) * sends)
    assert (loop.calls, loop.calls_since_resume, loop.awaited_log_number) == (1, 1, None)
    started = transitions.agent_started(loop, (2, "c"), 60)
    assert changed(loop, started) == {"pending": loop.pending._replace(agent=(2, "c"), deadline=NOW + 60)}


@pytest.mark.parametrize(
    ("cost", "tokens", "succeeded", "is_kept", "unreported"),
    [(0, None, True, True, False), (None, 1, True, True, True), (None, None, False, False, False)],
)
def test_account(cost, tokens, succeeded, is_kept, unreported):
    loop = closing.account(QUIET, Spending(NOW, cost, tokens), succeeded)
    assert (loop.spending, loop.cost_unreported) == (((NOW, cost, tokens),) if is_kept else (), unreported)


def test_a_complete_tick():
    troubles = {"failures": 1, "agent_failures": 1, "interrupted": True, "failed_replies": ("x",), "denied": ("Edit",)}
    before = SENDING._replace(**troubles, last_counted=False, clock_stepped_back=True, answers=("shown", "later"))
    before = before._replace(pending=PENDING._replace(answers_shown=1))
    after, ending = closing.close(before, Observation("b"), AgentReport())
    assert ending == ("sent", "", 0, None)
    assert changed(before, after) == {
        **dict.fromkeys(("pending", "busy_since", "owed", "recheck_at")),
        **{name: getattr(Loop(), name) for name in (*troubles, "clock_stepped_back")},
        "no_change": 3,
        "no_push": 2,
        "last_action": NOW - 9,
        "last_complete_cycle": 5,
        "last_counted": True,
        "awaited_log_number": 12,
        "seen": "b",
        "answers": ("later",),
    }
    parked, _ = closing.close(SENDING._replace(parked="agent", parked_sends=(1, 2, 3)), SAME, AgentReport())
    assert parked.parked_sends == (3, NOW - 9)


@pytest.mark.parametrize(
    ("pending", "spoken", "ending", "parked"),
    [
        ({}, [DISPATCH], ("sent", "", 0, DISPATCH), None),
        ({"outcome": DISPATCH}, [DISPATCH._replace(detail="reworded")], ("sent", "", 0, DISPATCH), None),
        ({"outcome": ESCALATE}, [], ("escalated", "", 6, ESCALATE), "agent"),
        ({}, [], ("failed", "none", 5, None), None),
        (
            {"outcome": DISPATCH},
            [ESCALATE],
            ("failed", "no valid outcome: the agent gave 2 that differ", 5, None),
            None,
        ),
        ({"escalating": True}, [], ("escalated", "none", 6, None), "stall"),
        ({"escalating": True}, [DISPATCH], ("escalated", "no progress in 3 ticks", 6, DISPATCH), "stall"),
        ({"escalating": True, "resumed": True}, [DISPATCH], ("sent", "", 0, DISPATCH), None),
    ],
)
def test_close(pending, spoken, ending, parked):
    report = AgentReport(outcomes=tuple(spoken), why_no_outcome="none")
    loop, ended = closing.close(SENDING._replace(pending=PENDING._replace(**pending)), SAME, report)
    assert (ended, loop.parked, loop.parked_at) == (ending, parked, NOW if parked else 0)
    assert (loop.error, loop.failed_at) == (("", 0) if ended.outcome else (ending[1], NOW - 9))
    assert bool(loop.escalations) == (ESCALATE in (*spoken, pending.get("outcome")))


@pytest.mark.parametrize(("pending", "owed"), [({"resumed": True}, "a reason"), ({"counts": False}, None)])
def test_a_tick_that_does_not_count(pending, owed):
    sent = SENDING._replace(pending=PENDING._replace(**pending))
    loop, _ = closing.close(sent, Observation("b", empty=True), AgentReport(outcomes=(DISPATCH,)))
    assert (loop.no_change, loop.no_push, loop.owed, loop.seen) == (2, 1, owed, "empty")


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_failed_agent(interrupted):
    before = SENDING._replace(failures=0, agent_failures=3)
    after, ending = closing.close(before, SAME, AgentReport("x" * 2000 + "end\n", "why", interrupted))
    assert ending == ("failed", "why", 4, None)
    assert changed(before, after) == {
        "pending": None,
        "busy_since": None,
        "owed": "the last send failed",
        "error": "why",
        "failures": 4,
        "agent_failures": 4,
        "failed_at": NOW - 9,
        "failed_replies": ("x" * 1497 + "end",),
        **({"interrupted": True} if interrupted else {}),
    }
    assert closing.fail_agent(after, "again", NOW).interrupted == interrupted


def test_a_doubtful_outcome_is_remembered_with_its_doubt():
    failed, _ = closing.close(
        SENDING._replace(pending=PENDING._replace(outcome=DISPATCH)), SAME, AgentReport("", "why")
    )
    assert failed.outcomes == ((NOW - 9, "dispatch x", "that tick then failed"),)
    denied = closing.take_outcome(QUIET._replace(denied=("Edit",)), DISPATCH)
    assert denied.outcomes == ((NOW - 60, "dispatch x", "tool calls were denied"),)


def test_other_failures():
    assert changed(SENDING, transitions.fail(SENDING, "why")) == {"failures": 1, "error": "why", "busy_since": None}
    assert closing.abandon(SENDING) == closing.fail_agent(SENDING, closing.KILLED, NOW - 9, interrupted=True)
    assert closing.abandon(QUIET) == closing.abandon(closing.begin_verifying(QUIET, PENDING)) == QUIET


@pytest.mark.parametrize(("failure", "done"), [(None, "DONE"), ("exit status 1", None)])
def test_a_stop_word_waits_for_verify(failure, done):
    loop = transitions.begin(QUIET, PENDING, True, Settings(verify="x"), TickOptions())
    loop, _ = closing.close(loop, SAME, AgentReport(stop_word="DONE"))
    assert (loop.done, loop.verification.due) == (None, True)
    loop = closing.end_verifying(closing.begin_verifying(loop, PENDING), failure)
    assert (loop.done, loop.stop_word, loop.pending) == (done, done, None)
    assert loop.verification == (RED if failure else Verification(has_passed=True))


def test_an_outcome_goes_to_the_running_tick_or_the_last_one_and_only_once():
    running = interventions.give_outcome(SENDING, DISPATCH)
    assert changed(SENDING, running) == {"pending": PENDING._replace(outcome=DISPATCH)}
    awaiting = QUIET._replace(awaited_log_number=12)
    after = interventions.give_outcome(awaiting, DISPATCH._replace(recheck=90))
    assert changed(awaiting, after) == {
        "awaited_log_number": None,
        "claim": "dispatch x",
        "outcomes": ((NOW - 60, "dispatch x", ""),),
        "last_dispatch": NOW - 60,
        "no_push": 0,
        "recheck_at": NOW + 30,
    }
    assert [interventions.give_outcome(loop, DISPATCH) for loop in (running, after)] == [None, None]


def test_resume_and_finish():
    told = {"max-sends": 1, "max-cost": 1, "cost-unreported": 1}
    troubles = {"failures": 3, "agent_failures": 3, "parked_by_hand": True}
    waiting = {"denied": ("Edit",), "done": "x", "stop_word": "x", "escalations": TOLD, "earlier_escalations": 1}
    waiting |= {"set_aside": (BatchItem("id", "13"),), "removed": 1, "held": "why", "calls_since_resume": 5}
    before = PARKED._replace(**troubles, **waiting, pending=PENDING, notified={**told, "parked": 1, "done": 1})
    assert changed(before, interventions.resume(before, "Yes.")) == {
        **{name: getattr(Loop(), name) for name in troubles | waiting},
        **AFRESH,
        "owed": "resumed by hand",
        "answers": ("Yes.",),
        "notified": told,
        "pending": PENDING._replace(resumed=True),
    }
    troubles |= {"stuck": (ITEM,), "stuck_untold": (ITEM,), "busy_since": 1, "doubt": "why"}
    before = PARKED._replace(**troubles, notified={"done": 1})
    done = transitions.until_said_yes(before, "x")
    assert changed(before, done) == {
        **{name: getattr(Loop(), name) for name in troubles},
        **AFRESH,
        "cycle": 6,
        "done": "x",
    }
    assert transitions.finish(done, "x") == done


@pytest.mark.parametrize(
    ("fields", "due"),
    [
        ({"parked": "stall"}, [("stall", False)]),
        ({"parked": "stall", "notified": {"parked": NOW - DAY + 6}}, []),
        ({"parked": "stall", "notified": {"parked": NOW - DAY}}, [("stall", True)]),
        ({"parked": "stall", "parked_by_hand": True, "stuck_untold": (ITEM,), "escalations": TOLD}, []),
        ({"parked": "stall", "escalations": UNTOLD}, [("stall", False)]),
        ({"parked": "stall", "escalations": UNTOLD, "notified": {"parked": NOW}}, [("agent", False)]),
        ({"escalations": TOLD, "notified": {"escalation": NOW - HOUR}}, []),
        ({"escalations": TOLD, "notified": {"escalation": NOW - DAY}}, [("agent", True)]),
        ({"escalations": UNTOLD, "notified": {"escalation": NOW - 60}}, []),
        ({"escalations": UNTOLD * 20, "notified": {"escalation": NOW - 60}}, [("agent", False)]),
        ({"escalations": UNTOLD, "notified": {"escalation": NOW - HOUR}}, [("agent", False)]),
        ({"failures": 2}, []),
        ({"failures": 1, "every": HOUR}, [("failing", False)]),
        ({"failures": 2, "notified": {"failing": NOW}}, []),
        ({"agent_failures": 3, "notified": {"failing": NOW}}, []),
        ({"agent_failures": 2, "notified": {"failing": NOW}}, [("recovered", False)]),
        ({"verification": RED._replace(failures=3)}, []),
        ({"verification": RED._replace(failures=3), "can_stall": False}, [("unverified", False)]),
        ({"sends": (NOW,) * 100}, [("max-sends", False)]),
        ({"sends": (NOW,) * 100, "notified": {"max-sends": NOW - DAY}}, [("max-sends", True)]),
        ({"sends": (NOW,) * 100, "last_complete_cycle": 5}, []),
        ({"denied": ("Bash(f(x))", "Edit")}, [("denied", False)]),
        ({"denied": ("Bash(other)",), "notified": {"denied Bash": 1}, "cost_unreported": True}, []),
        ({"done": "x", "parked": "stall"}, [("done", False)]),
    ],
)
def test_due_notices_are_queued_once(fields, due):
    loop = notices.queue_due(QUIET._replace(**fields), SETTINGS)
    assert (events(loop), notices.queue_due(loop, SETTINGS)) == (due, loop)


def test_a_run_of_failures_is_told_by_cause_then_daily_and_when_it_ends():
    loop = QUIET._replace(failures=3)
    for error, wait in (("took 12ms", 0), ("took 345ms", 0), ("HTTP 401", 0), ("HTTP 403", 0), ("took 1ms", DAY)):
        loop = notices.queue_due(clock.at_time(loop._replace(error=error), loop.clock + wait), SETTINGS)
    told = [(notice.facts["error"], notice.facts["reminder"]) for notice in loop.notices]
    assert told == [("took 12ms", False), ("HTTP 401", False), ("HTTP 403", False), ("took 1ms", True)]
    loop = notices.queue_due(loop._replace(failures=0), SETTINGS)
    assert (loop.notices[-1].event, loop.notified) == ("recovered", {})


def test_only_five_causes_are_told():
    loop = QUIET._replace(failures=3)
    for error in "abcdefg":
        loop = notices.queue_due(loop._replace(error=error), SETTINGS)
    assert events(loop) == [("failing", False)] * 5


def test_escalations_are_bounded_and_each_is_told_first():
    loop = QUIET
    for number in [*range(130), 129]:
        loop = notices.queue_due(closing.take_outcome(loop, Outcome("escalate-park", str(number))), SETTINGS)
    assert (len(loop.escalations), loop.earlier_escalations) == (100, 30)
    told = [text for notice in interventions.resume(loop).notices for text in notice.facts["escalations"]]
    assert told == list(map(str, range(130)))


def test_a_full_queue_drops_its_oldest_notice_but_no_escalation_and_none_for_a_reply():
    loop = outbox.add(QUIET, Event.AGENT, escalations=["help"])
    for event in [Event.STUCK] * 199 + [Event.REPLY] * 51 + [Event.DONE]:
        loop = outbox.add(loop, event)
    delivered = []
    while notice := outbox.next_to_deliver(loop):
        delivered.append(notice)
        loop = outbox.mark_delivered(outbox.mark_undelivered(loop, "once"), notice)
    assert [one.event for one in delivered] == ["dropped", "agent", *["stuck"] * 198, "done", *["reply"] * 50]
    assert (delivered[0].facts, loop.notify_error) == ({"dropped": 2}, "")


CAPS = Settings(max_sends=1, max_cost=2, progress="x")
LIMITS = {"reminder": False, "cost": 2, "calls": None, "max_sends": 1, "max_cost": 2, "verify_failure": None}


@pytest.mark.parametrize(
    ("fields", "event", "facts"),
    [
        (
            {"parked": "stall", "escalations": UNTOLD, "verification": RED},
            "stall",
            {"reminder": False, "no_change": 2, "has_progress": True, "escalations": ["help"]}
            | {"verify_failure": RED.failure},
        ),
        ({"parked": "agent", "escalations": UNTOLD}, "agent", {"escalations": ["help"], "parked": True}),
        ({"escalations": TOLD}, "agent", {"escalations": ["help"], "parked": False, "reminder": True}),
        ({"failures": 3, "error": "why"}, "failing", {"reminder": False, "failures": 3, "error": "why"}),
        (
            {"verification": RED._replace(failures=3), "can_stall": False},
            "unverified",
            {"failures": 3, "verify_failure": RED.failure},
        ),
        ({"stuck_untold": (ITEM._replace(since=NOW - DAY),)}, "stuck", {"stuck": "7: unchanged for 1d"}),
        ({"denied": ("Bash(x)",)}, "denied", {"denied": ["Bash(x)"]}),
        ({"spending": (Spending(NOW, 2, 1),)}, "max-cost", LIMITS),
        ({"sends": (NOW,)}, "max-sends", LIMITS | {"cost": None}),
        ({"stop_after": 4, "calls_since_resume": 4}, "stop-after", LIMITS | {"cost": None, "calls": 4}),
        ({"cost_unreported": True}, "max-cost", {"cost_unreported": True}),
        (
            {"done": "x", "stop_word": "x", "removed": 2, "verification": Verification(has_passed=True)},
            "done",
            {"evidence": "x", "on_the_agents_word": True, "removed": 2, "verified": True},
        ),
    ],
)
def test_what_each_notice_holds(fields, event, facts):
    loop = notices.queue_due(QUIET._replace(claim="said", **fields), CAPS)
    assert loop.notices == (Notice(1, NOW, event, {"claim": "said", **facts}),)
    assert notices.queue_due(loop, CAPS) == loop


@pytest.mark.parametrize(
    ("reply", "owed", "word", "is_forwarded"),
    [
        (" x\n", "none", "dispatch", True),
        (" x\n", "none", "escalate-park", False),
        (" x\n", None, None, True),
        (" x\n", None, "verify-and-decrement", False),
        ("\n", None, None, False),
    ],
)
def test_which_reply_is_forwarded(reply, owed, word, is_forwarded):
    ending = Ending(Result.SENT, "", 0, word and Outcome(word, ""))
    loop = closing.forward_reply(QUIET, AgentReport(reply, why_no_outcome=owed), ending)
    assert loop.notices == ((Notice(1, NOW, "reply", {"reply": "x"}),) if is_forwarded else ())


def test_removed_items_are_counted_and_told():
    loop = transitions.note_removed(transitions.note_removed(QUIET._replace(removed=1), []), ["a", "b"])
    assert (loop.removed, loop.notices) == (3, (Notice(1, NOW, "removed", {"removed": 2, "items": ["a", "b"]}),))


@pytest.mark.parametrize("kill", [False, True])
def test_park_and_its_undoing(kill):
    parked = interventions.park(SENDING, kill)
    assert (parked.parked_by_hand, parked.pending) == (True, PENDING._replace(killed_by_owner=kill))
    assert changed(parked, interventions.unpark(parked)) == {"parked_by_hand": False}
    _, ending = closing.close(parked, SAME, AgentReport(failure="status 143"))
    assert ending.reason == ("the agent was ended by `park --kill`" if kill else "status 143")


def test_an_escalation_keeps_its_time_and_its_batch():
    loop, _ = closing.close(SENDING, Observation("a", batch=BATCH), AgentReport(outcomes=(ESCALATE,)))
    assert (loop.escalations, loop.set_aside) == (((NOW - 9, "help", False),), (("id", "13", "escalated"),))
    late = interventions.give_outcome(QUIET._replace(awaited_log_number=12), ESCALATE)
    assert (late.escalations, events(late)) == (((NOW - 60, "help", True),), [("agent", False)])
    assert closing.take_outcome(QUIET, Outcome("verify-and-decrement", "")).parked is None


def test_the_first_two_failed_replies_and_the_last_are_kept():
    loop = QUIET._replace(denied=("Edit",))
    for report in (
        *(AgentReport(reply, why_no_outcome="none") for reply in "abcd"),
        AgentReport("", "x", is_blank=True),
    ):
        loop, _ = closing.close(loop._replace(pending=PENDING), SAME, report)
    assert (loop.failed_replies, loop.denied) == (("a", "b", "d"), ("Edit",))


@pytest.mark.parametrize(
    ("fields", "has_ended"),
    [
        ({}, False),
        ({"done": "x"}, True),
        ({"parked": "agent"}, True),
        ({"stop_after": 0}, True),
        ({"parked_by_hand": True}, False),
    ],
)
def test_when_every_has_ended(fields, has_ended):
    loops = [QUIET._replace(every=every, **fields) for every in (10, None)]
    assert list(map(sending.has_ended_its_repeater, loops)) == [has_ended, False]


def test_a_failed_delivery_is_noted_while_a_notice_waits():
    waiting = outbox.add(QUIET, Event.DONE)
    assert [outbox.mark_undelivered(loop, "why").notify_error for loop in (waiting, QUIET)] == ["why", ""]


def test_a_denial_sets_the_batch_aside_and_a_clean_tick_does_not():
    for denied, set_aside in ((("Edit",), (("id", "13", "denied"),)), ((), ())):
        loop, _ = closing.close(SENDING, Observation("a", batch=BATCH), AgentReport(denied=denied))
        assert loop.set_aside == set_aside


def test_a_stop_word_is_void_while_an_answer_is_unseen():
    loop, _ = closing.close(SENDING._replace(answers=("Postgres",)), SAME, AgentReport(stop_word="DONE"))
    assert (loop.done, loop.stop_word, loop.answers) == (None, None, ("Postgres",))


def test_a_stall_with_no_outcome_keeps_the_end_of_the_reply():
    last = SENDING._replace(pending=PENDING._replace(escalating=True))
    loop, _ = closing.close(last, SAME, AgentReport("x" * 600 + "\nno key"))
    assert loop.claim == "x" * 493 + " no key"


def test_a_failed_check_is_added_only_to_the_reply_of_its_own_tick():
    queued = [(NOW - 61, "reply"), (NOW - 60, "reply"), (NOW, "stuck")]
    waiting = tuple(Notice(1, at, event, {"reply": "x"}) for at, event in queued)
    loop = closing.end_verifying(QUIET._replace(notices=waiting), "red")
    assert [one.facts.get("verify_failure") for one in loop.notices] == [None, "red", None]
    assert [one.facts["reply"] for one in loop.notices] == ["x"] * 3


@pytest.mark.parametrize(("failures", "due"), [(4, []), (5, [("unverified", False)])])
def test_a_loop_that_could_have_parked_by_now_tells_of_its_failing_check(failures, due):
    assert events(notices.queue_due(QUIET._replace(verification=RED._replace(failures=failures)), SETTINGS)) == due
