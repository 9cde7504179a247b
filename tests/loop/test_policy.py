"""The invariants of the pure decision, over arbitrary histories."""

from hypothesis import given
from hypothesis import strategies as st

from payloadlint.config.settings import Settings
from payloadlint.loop.policy import clock, closing, interventions, notices, outbox, sending, transitions
from payloadlint.store.schema import Loop, Outcome, PendingTick
from payloadlint.text.times import DAY, HOUR
from tests.support import ROOT

SETTINGS = Settings(park_threshold=3, max_sends=6)
EVENTS = st.lists(
    st.tuples(
        st.sampled_from([60, 300, HOUR, 7 * HOUR, -HOUR]),
        st.sampled_from(["a", "a", "a", "b", "empty", "progress", "query fails", "resume"]),
        st.sampled_from(["dispatch", "verify-and-decrement", "escalate-park", "fails"]),
    ),
    min_size=20,
    max_size=80,
)


def tick(loop, observation, answer, now):
    loop = transitions.observe(loop, observation, now)
    ending = sending.decide(loop, observation, SETTINGS, now, sending.TickOptions())
    if ending.result != "sent":
        return transitions.pass_over(loop, ending), ending.result
    counts = sending.counts_towards_parking(loop, observation, SETTINGS, now)
    loop = transitions.begin(
        loop, PendingTick(loop.cycle, now, now, 0, (0, "")), counts, SETTINGS, sending.TickOptions()
    )
    if answer == "fails":
        return closing.close(loop, observation, closing.AgentReport(failure="it failed"))[0], "failed"
    return closing.close(loop, observation, closing.AgentReport(outcomes=(Outcome(answer, ""),)))[0], "sent"


def history(events):
    """Each tick as (elapsed time, what was read, the loop before, the loop after, its result, the notices)."""
    now, elapsed, loop = 1e9, 0, transitions.configure(Loop(has_baseline=True), "monitor", SETTINGS, "")
    for step, world, answer in events:
        now, elapsed = now + step, elapsed + max(step, 0)
        before = loop = clock.at_time(loop, now)
        if world == "query fails":
            loop, result = transitions.fail(loop, ""), "query failed"
        else:
            observation = sending.Observation(world, empty=world == "empty", progress=int(world == "progress"))
            loop, result = tick(interventions.resume(loop) if world == "resume" else loop, observation, answer, now)
        loop = notices.queue_due(loop, SETTINGS)
        told = loop.notices
        for notice in told:
            loop = outbox.mark_delivered(loop, notice)
        yield elapsed, world, before, loop, result, told


@given(EVENTS)
def test_counters_fall_only_on_progress_an_empty_queue_or_resume(events):
    for _, world, before, after, _, _ in history(events):
        assert after.no_push <= after.no_change
        if world not in ("progress", "empty", "resume"):
            assert after.no_change >= before.no_change
            assert after.no_push >= before.no_push


@given(EVENTS)
def test_a_change_is_never_lost(events):
    delivered = None
    for _, world, _, after, result, _ in history(events):
        if result == "unchanged":
            assert world == delivered
        if result == "parked" and world != delivered:
            assert len(after.parked_sends) == 2
        delivered = world if result in ("sent", "empty") else delivered


@given(EVENTS)
def test_sends_never_pass_the_cap(events):
    sends = [elapsed for elapsed, *_, result, _ in history(events) if result in ("sent", "failed")]
    assert all(later - earlier >= DAY for earlier, later in zip(sends, sends[SETTINGS.max_sends :], strict=False))


@given(EVENTS)
def test_a_stall_is_never_silent_for_more_than_a_day(events):
    silent_since = 0
    for elapsed, _, before, after, _, told in history(events):
        stalled = [loop.parked or loop.failures >= 3 for loop in (before, after)]
        if told or not all(stalled):
            silent_since = elapsed
        assert elapsed - silent_since < DAY


def test_only_the_policy_changes_a_loop():
    sources = [path for path in (ROOT / "payloadlint").rglob("*.py") if path.parent.name not in ("policy", "store")]
    assert [path.name for path in sources if "loop._replace(" in path.read_text("utf-8")] == []
