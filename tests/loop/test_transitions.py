"""Each function of the policy by itself: exactly which fields it changes, and where its limits lie."""

import pytest

from payloadlint.config.settings import Settings
from payloadlint.loop.policy import clock, interventions, notices, sending, transitions
from payloadlint.loop.policy.notices import Event, Notice
from payloadlint.loop.policy.sending import Decision, Observation, TickOptions
from payloadlint.store.model import Loop, Outcome, PendingTick, Remembered, Result, Spending, StuckItem
from payloadlint.text.times import DAY, HOUR

NOW = 10 * DAY
SETTINGS = Settings(park_threshold=3)
SAME = Observation("a")
DISPATCH, ESCALATE = Outcome("dispatch", "x"), Outcome("escalate-park", "help")
ITEM = StuckItem("prs", "7", 1)
PENDING = PendingTick(cycle=5, started=NOW - 9, deadline=NOW + 9, log_number=12, owner=(1, "b"))
QUIET = Loop(
    "monitor", cycle=5, clock=NOW, last_action=NOW - 60, last_complete_cycle=4, no_change=2, no_push=1, seen="a"
)
SENDING = QUIET._replace(pending=PENDING, busy_since=NOW - 5, owed="a reason", recheck_at=NOW + 1)
PARKED = QUIET._replace(parked="stall", parked_at=NOW - 60, parked_sends=(NOW - 60,), notified={"parked": NOW})
AFRESH = {"no_change": 0, "no_push": 0, "parked": None, "parked_sends": (), "notified": {}}


def changed(before, after):
    return {name: value for name, value in after._asdict().items() if value != getattr(before, name)}


@pytest.mark.parametrize(
    ("fields", "observation", "options", "decision"),
    [
        ({}, SAME, {}, ("unchanged", "no change, and no resend is due", False)),
        ({}, SAME, {"render_only": True}, ("sent", "rendered", False)),
        ({"no_change": 3}, SAME, {"force": True}, ("sent", "forced", True)),
        ({"no_change": 3}, Observation("b"), {}, ("sent", "the payload or its output changed", True)),
        ({}, Observation("a", "news"), {}, ("sent", "a query found something since the last tick", False)),
        ({"seen": None}, SAME, {}, ("sent", "no tick has completed yet", False)),
        ({"owed": "why"}, SAME, {}, ("sent", "why", False)),
        ({"last_action": NOW - HOUR + 5}, SAME, {}, ("sent", "no change, but resend-after (1h) has passed", False)),
        ({"last_action": NOW - HOUR + 6}, SAME, {}, ("unchanged", "no change, and no resend is due", False)),
        ({"recheck_at": NOW + 0.5}, SAME, {}, ("sent", "the agent asked for a recheck", False)),
        ({"recheck_at": NOW + 1}, SAME, {}, ("unchanged", "no change, and no resend is due", False)),
        ({"kind": "task", "sends": (NOW,) * 500}, SAME, {}, ("sent", "a task is sent on every tick", False)),
        ({"parked_by_hand": True}, SAME, {"force": True}, ("parked", "parked by hand", False)),
        ({}, Observation("b", empty=True), {"force": True}, ("empty", "every queue is empty", False)),
        ({}, Observation("b", empty=True), {"render_only": True}, ("sent", "every queue is empty", False)),
        ({"sends": (NOW,) * 100}, SAME, {}, ("held", "max-sends (100 in 24h) is reached", False)),
        ({"sends": (NOW,) * 100}, SAME, {"render_only": True}, ("sent", "rendered", False)),
        ({"sends": (NOW - DAY, *(NOW,) * 99), "owed": "why"}, SAME, {}, ("sent", "why", False)),
        ({"parked": "stall", "no_change": 3}, SAME, {}, ("parked", "no change since it parked", False)),
        ({"parked": "stall", "no_change": 3}, SAME, {"force": True}, ("sent", "forced", False)),
        ({"parked": "stall", "last_action": NOW - DAY}, SAME, {}, ("sent", "parked, but a day has passed", False)),
        (
            {"parked": "stall", "parked_sends": (NOW - HOUR + 1, NOW)},
            Observation("b"),
            {},
            ("parked", "changed, but already sent twice in 1h", False),
        ),
        (
            {"parked": "stall", "parked_sends": (NOW - HOUR, NOW)},
            Observation("b"),
            {},
            ("sent", "parked, but the payload or its output changed", False),
        ),
    ],
)
def test_decide(fields, observation, options, decision):
    assert sending.decide(QUIET._replace(**fields), observation, SETTINGS, NOW, TickOptions(**options)) == decision


@pytest.mark.parametrize(("failures", "wait"), [(3, "4m"), (4, "9m"), (6, "39m"), (7, "59m"), (900, "59m")])
def test_the_backoff_doubles_up_to_an_hour(failures, wait):
    loop = QUIET._replace(agent_failures=failures, failed_at=NOW - 60)
    reason = f"the agent failed {failures} times in a row; the next try is in {wait}"
    assert sending.decide(loop, SAME, SETTINGS, NOW, TickOptions()) == ("held", reason, False)


def test_a_day_of_spending():
    loop = QUIET._replace(spending=(Spending(NOW - DAY, 9, 9), *[Spending(NOW - 1, 0.1, None)] * 8))
    assert sending.spent_in_a_day(loop, NOW) == (NOW, 0.8, None)
    assert [sending.has_reached_max_cost(loop, Settings(max_cost=cap), NOW) for cap in (0.8, 0.81)] == [True, False]
    assert not sending.has_reached_max_cost(QUIET, Settings(max_cost=0.5), NOW)


def test_a_clock_that_steps_back_takes_every_time_with_it():
    def loop_at(now):
        times = dict.fromkeys(
            ("last_action", "last_dispatch", "recheck_at", "parked_at", "failed_at", "busy_since"), now
        )
        return Loop(
            **times,
            clock=now,
            pending=PENDING._replace(started=now, deadline=now + 1),
            sends=(now,),
            parked_sends=(now,),
            spending=(Spending(now, 1, 1),),
            outcomes=(Remembered(now, "x"),),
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
    notice = notices.about_hanging(sent[1])
    assert (notice.event, notices.about_hanging(notices.mark_sent(sent[1], notice))) == ("failing", None)


def test_configure():
    after = transitions.configure(PARKED, "task", Settings(park_threshold=4, timeout=5), "digest")
    assert changed(PARKED, after) == {
        "kind": "task",
        "park_threshold": 4,
        "timeout": 5,
        "text": "digest",
        "parked": None,
    }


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
    by_hand = PARKED._replace(parked_by_hand=True)
    assert changed(by_hand, transitions.observe(by_hand, Observation("a", empty=True), NOW)) == {"cycle": 6}


def test_a_stuck_item_is_untold_until_its_notice_has_gone_out():
    stuck = Observation("a", stuck=(ITEM,))
    loop = transitions.observe(transitions.observe(QUIET, stuck, NOW), stuck, NOW)
    (notice,) = notices.due(loop, SETTINGS)
    loop = transitions.observe(notices.mark_sent(loop, notice), stuck, NOW)
    assert (notice.event, loop.stuck, notices.due(loop, SETTINGS)) == ("stuck", (ITEM,), [])


def test_pass_over():
    before = QUIET._replace(failures=5, agent_failures=4, busy_since=1)
    skipped = {"calls_saved": 1, "busy_since": None}
    assert changed(before, transitions.pass_over(before, Decision(Result.HELD, ""), 7)) == {"failures": 4, **skipped}
    assert changed(before, transitions.pass_over(before, Decision(Result.EMPTY, ""), 7)) == {"failures": 0, **skipped}
    assert transitions.pass_over(before, Decision(Result.DONE, ""), 7) == before
    assert transitions.pass_over(before, Decision(Result.FAILED, "why"), 7) == transitions.fail_agent(before, "why", 7)


@pytest.mark.parametrize(
    ("fields", "observation", "options", "counts", "sends"),
    [
        ({}, SAME, TickOptions(), True, 1),
        ({}, Observation("a", empty=True), TickOptions(render_only=True), False, 0),
        ({"no_change": 3}, SAME, TickOptions(), False, 1),
        ({"no_change": 3, "kind": "task"}, SAME, TickOptions(), True, 0),
    ],
)
def test_begin(fields, observation, options, counts, sends):
    loop = transitions.begin(QUIET._replace(awaited_log_number=3, **fields), PENDING, observation, SETTINGS, options)
    assert loop.pending == PENDING._replace(counts=counts)
    assert (loop.calls, loop.sends, loop.awaited_log_number) == (1, (PENDING.started,) * sends, None)
    started = transitions.agent_started(loop, (2, "c"), 60)
    assert changed(loop, started) == {"pending": loop.pending._replace(agent=(2, "c"), deadline=NOW + 60)}


@pytest.mark.parametrize(
    ("cost", "tokens", "succeeded", "is_kept", "unreported"),
    [(0, None, True, True, False), (None, 1, True, True, True), (None, None, False, False, False)],
)
def test_account(cost, tokens, succeeded, is_kept, unreported):
    spent = Spending(NOW, cost, tokens)
    loop = transitions.account(QUIET, spent, ("Edit",), succeeded)
    assert (loop.spending, loop.denied, loop.cost_unreported) == ((spent,) * is_kept, ("Edit",), unreported)


def test_a_complete_tick():
    before = SENDING._replace(failures=1, agent_failures=1, interrupted=True, last_counted=False)
    closing = transitions.close(before, Observation("b", "n"), transitions.Delivery(), "print")
    assert closing[1:] == ("sent", None, None, True)
    assert changed(before, closing.loop) == {
        **dict.fromkeys(("pending", "busy_since", "owed", "recheck_at")),
        "failures": 0,
        "agent_failures": 0,
        "interrupted": False,
        "no_change": 3,
        "no_push": 2,
        "last_action": NOW - 9,
        "last_complete_cycle": 5,
        "last_counted": True,
        "awaited_log_number": 12,
        "seen": "b",
        "situation": "bn",
        "checked": "print",
    }
    parked = transitions.close(
        SENDING._replace(parked="agent", parked_sends=(1, 2, 3), checked="old"), SAME, transitions.Delivery()
    )
    assert (parked.loop.parked_sends, parked.loop.checked) == ((3, NOW - 9), "old")


@pytest.mark.parametrize(
    ("pending", "spoken", "recorded", "ending", "parked"),
    [
        ({}, [DISPATCH], None, ("sent", None, DISPATCH, True), None),
        ({}, [DISPATCH._replace(detail="reworded")], DISPATCH, ("sent", None, DISPATCH, True), None),
        ({}, [], ESCALATE, ("escalated", None, ESCALATE, True), "agent"),
        ({}, [], None, ("failed", "none", None, False), None),
        ({}, [ESCALATE], DISPATCH, ("failed", "no valid outcome: the agent gave 2 that differ", None, False), None),
        ({"escalating": True}, [], None, ("escalated", "none", None, False), "stall"),
        ({"escalating": True}, [DISPATCH], None, ("escalated", "no progress in 3 ticks", DISPATCH, True), "stall"),
        ({"escalating": True, "resumed": True}, [DISPATCH], None, ("sent", None, DISPATCH, True), None),
    ],
)
def test_close(pending, spoken, recorded, ending, parked):
    delivery = transitions.Delivery(outcomes=tuple(spoken), recorded=recorded, no_outcome="none")
    closing = transitions.close(SENDING._replace(pending=PENDING._replace(**pending)), SAME, delivery)
    assert (closing[1:], closing.loop.parked, closing.loop.parked_at) == (ending, parked, NOW if parked else 0)
    assert (closing.loop.error, closing.loop.failed_at) == (("", 0) if closing.complete else (ending[1], NOW - 9))


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_failed_agent(interrupted):
    before = SENDING._replace(failures=0, agent_failures=3)
    closing = transitions.close(before, SAME, transitions.Delivery("why", interrupted))
    assert closing[1:] == ("failed", "why", None, False)
    assert changed(before, closing.loop) == {
        "pending": None,
        "busy_since": None,
        "owed": "the last send failed",
        "error": "why",
        "failures": 4,
        "agent_failures": 4,
        "failed_at": NOW - 9,
        **({"interrupted": True} if interrupted else {}),
    }
    assert transitions.fail_agent(closing.loop, "again", NOW).interrupted == interrupted


def test_a_doubtful_outcome_is_remembered_with_its_doubt():
    failed = transitions.close(SENDING, SAME, transitions.Delivery("why", recorded=DISPATCH)).loop
    assert failed.outcomes == ((NOW - 9, "dispatch x", "that tick then failed"),)
    denied = transitions.take_outcome(QUIET._replace(denied=("Edit",)), DISPATCH)
    assert denied.outcomes == ((NOW - 60, "dispatch x", "tool calls were denied"),)


def test_other_failures():
    assert changed(SENDING, transitions.fail(SENDING, "why")) == {"failures": 1, "error": "why", "busy_since": None}
    assert transitions.settle_killed(SENDING) == transitions.fail_agent(
        SENDING, transitions.KILLED, NOW - 9, interrupted=True
    )
    assert transitions.settle_killed(QUIET) == QUIET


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
    assert transitions.take_outcome(QUIET._replace(kind="task"), ESCALATE).parked is None


def test_resume_and_finish():
    told = {"max-sends": 1, "max-cost": 1, "cost-unreported": 1}
    troubled = {"failures": 3, "agent_failures": 3, "parked_by_hand": True, "denied": ("Edit",)}
    cleared = {"failures": 0, "agent_failures": 0, "parked_by_hand": False, "denied": (), **AFRESH}
    flags = ("recovery_untold", "escalation_untold")
    before = PARKED._replace(**troubled, **dict.fromkeys(flags, True), done="x", escalated_in="a", pending=PENDING)
    before = before._replace(notified={**told, "parked": 1, "failing": 1, "done": 1})
    assert changed(before, interventions.resume(before)) == {
        **cleared,
        **dict.fromkeys(flags, False),
        "done": None,
        "escalated_in": None,
        "owed": "resumed by hand",
        "notified": told,
        "pending": PENDING._replace(resumed=True),
    }
    before = PARKED._replace(**troubled, stuck=(ITEM,), stuck_untold=(ITEM,), busy_since=1, notified={"done": 1})
    done = transitions.finish(before, "x")
    assert changed(before, done) == {
        **cleared,
        "stuck": (),
        "stuck_untold": (),
        "busy_since": None,
        "cycle": 6,
        "done": "x",
    }
    assert transitions.finish(done, "x") == done


@pytest.mark.parametrize(
    ("fields", "due"),
    [
        ({"parked": "stall"}, [("stall", ("parked",), False)]),
        ({"parked": "stall", "notified": {"parked": NOW - DAY + 6}}, []),
        ({"parked": "stall", "notified": {"parked": NOW - DAY}}, [("stall", ("parked",), True)]),
        ({"parked": "stall", "parked_by_hand": True, "stuck_untold": (ITEM,), "escalation_untold": True}, []),
        ({"parked": "stall", "escalation_untold": True}, [("stall", ("parked", "escalation"), False)]),
        (
            {"parked": "stall", "escalation_untold": True, "notified": {"parked": NOW}},
            [("agent", ("parked", "escalation"), True)],
        ),
        ({"parked": "agent", "parked_at": NOW}, []),
        ({"parked": "agent", "parked_at": NOW - DAY}, [("agent", ("parked",), False)]),
        ({"escalation_untold": True, "notified": {"escalation": NOW - 60}}, []),
        ({"escalation_untold": True, "notified": {"escalation": NOW - HOUR}}, [("agent", ("escalation",), False)]),
        ({"failures": 2, "recovery_untold": True}, []),
        ({"recovery_untold": True, "agent_failures": 3}, []),
        ({"recovery_untold": True, "agent_failures": 2}, [("recovered", (), False)]),
        ({"sends": (NOW,) * 100}, [("max-sends", ("max-sends",), False)]),
        ({"sends": (NOW,) * 100, "notified": {"max-sends": NOW - DAY}}, [("max-sends", ("max-sends",), True)]),
        ({"sends": (NOW,) * 100, "last_complete_cycle": 5}, []),
        ({"denied": ("Bash(f(x))", "Edit")}, [("denied", ("denied Bash", "denied Edit"), False)]),
        ({"denied": ("Bash(other)",), "notified": {"denied Bash": 1}, "cost_unreported": True}, []),
        ({"done": "x", "parked": "stall"}, [("done", ("done",), False)]),
    ],
)
def test_due_notices(fields, due):
    loop = QUIET._replace(**fields)
    assert notices.due(loop, SETTINGS) == due
    for notice in due:
        loop = notices.mark_sent(loop, Notice(Event(notice[0]), notice[1]))
    assert notices.due(loop, SETTINGS) == []


def test_a_run_of_failures_is_told_by_cause_then_daily_and_when_it_ends():
    loop, told = QUIET._replace(failures=3), []
    for error, wait in (("took 12ms", 0), ("took 345ms", 0), ("HTTP 401", 0), ("HTTP 403", 0), ("took 1ms", DAY)):
        loop = clock.at_time(loop._replace(error=error), loop.clock + wait)
        for notice in notices.due(loop, SETTINGS):
            told.append((error, notice.reminder))
            loop = notices.mark_sent(loop, notice)
    assert told == [("took 12ms", False), ("HTTP 401", False), ("HTTP 403", False), ("took 1ms", True)]
    assert notices.with_failures(loop, 3) == loop
    assert changed(loop, notices.with_failures(loop, 2)) == {"failures": 2, "notified": {}, "recovery_untold": True}


def test_only_five_causes_are_told():
    loop, events = QUIET._replace(failures=3), []
    for error in "abcdefg":
        for notice in notices.due(loop._replace(error=error), SETTINGS):
            events.append(notice.event)
            loop = notices.mark_sent(loop, notice)
    assert events == ["failing"] * 5


def test_a_notice_settles_only_its_own_news():
    loop = QUIET._replace(escalation_untold=True, recovery_untold=True, stuck_untold=(ITEM,), cost_unreported=True)
    settled = [changed(loop, notices.mark_sent(loop, notice)) for notice in notices.due(loop, Settings(max_cost=1))]
    assert settled == [
        {"recovery_untold": False},
        {"escalation_untold": False, "notified": {"escalation": NOW}},
        {"stuck_untold": ()},
        {"notified": {"cost-unreported": NOW}},
    ]


@pytest.mark.parametrize(("last_escalated_in", "is_news"), [(None, True), ("b", True), ("a", False)])
def test_an_escalation_is_news_once_a_situation(last_escalated_in, is_news):
    loop = transitions.take_outcome(QUIET._replace(situation="a", escalated_in=last_escalated_in), ESCALATE)
    assert (loop.escalated_in, loop.escalation_untold, loop.escalation) == (
        "a",
        is_news,
        "escalate-park help" * is_news,
    )


@pytest.mark.parametrize(("pending", "owed"), [({"resumed": True}, "a reason"), ({"counts": False}, None)])
def test_a_tick_that_does_not_count(pending, owed):
    sent = SENDING._replace(pending=PENDING._replace(**pending))
    loop = transitions.close(sent, Observation("b", empty=True), transitions.Delivery(outcomes=(DISPATCH,))).loop
    assert (loop.no_change, loop.no_push, loop.owed, loop.seen) == (2, 1, owed, "empty")


def test_what_holds_a_loop():
    costly = QUIET._replace(spending=(Spending(NOW, 2, 7), Spending(NOW, None, 1)), failed_at=NOW, agent_failures=2)
    assert (sending.spent_in_a_day(costly, NOW)[1:], sending.spent_in_a_day(QUIET, NOW)[1:]) == ((2, 8), (None, None))
    results = [sending.decide(costly, SAME, Settings(max_cost=cap), NOW, TickOptions()).result for cap in (2, 3)]
    assert (results, changed(QUIET, interventions.park(QUIET))) == (["held", "unchanged"], {"parked_by_hand": True})
    assert transitions.configure(PARKED, "monitor", SETTINGS, "").parked == "stall"
