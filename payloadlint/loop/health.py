"""Telling a quiet loop from a dead one, and saying what is wrong and what to do about it."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from payloadlint.loop.change.differences import describe_stuck, listed
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy import sending
from payloadlint.loop.policy.clock import overrun
from payloadlint.loop.records import verify_failure_in_short
from payloadlint.store.schema import LoggedTick, Loop, Result
from payloadlint.text.times import DAY, MINUTE, format_duration

_GAPS_NEEDED = 2
_RECENT_GAPS = 21
# Until a loop has shown its rhythm, it is taken to tick at least weekly.
_LONGEST_FIRST_SILENCE = 8 * DAY


class State(StrEnum):
    """What `status` calls a loop, the most pressing first."""

    ASKING = "asking"
    OVERDUE = "overdue"
    PARKED = "parked"
    FAILING = "failing"
    UNVERIFIED = "unverified"
    DENIED = "denied"
    STUCK = "stuck"
    HELD = "held"
    RUNNING = "running"
    OK = "ok"
    DONE = "done"

    @property
    def needs_attention(self) -> bool:
        return self not in (State.HELD, State.RUNNING, State.OK, State.DONE)


# A dead-man's switch needs to know only these three troubles.
_FOR_PING = {State.ASKING: State.PARKED, State.UNVERIFIED: State.FAILING, State.DENIED: State.FAILING}
_WHY_SET_ASIDE = {
    "failing": "the agent keeps failing on it",
    "escalated": "the agent escalated",
    "denied": "tool calls were denied",
}


class Concern(NamedTuple):
    """One thing that a loop's owner should know."""

    state: State
    cause: str
    remedy: str = ""  # a command, in which `{}` stands for the loop


class Health(NamedTuple):
    state: State
    concerns: tuple[Concern, ...]  # the most pressing first
    journal: list[LoggedTick]
    usual_gap: float | None

    @property
    def last(self) -> LoggedTick | None:
        """The last tick that has ended."""
        return next((tick for tick in reversed(self.journal) if tick.result is not Result.RUNNING), None)


def state_for_ping(ledger: Ledger) -> State:
    state = health_of(ledger).state
    return _FOR_PING.get(state, state)


def health_of(ledger: Ledger) -> Health:
    loop, journal = ledger.loop, ledger.store.journal(ledger.identity.id)
    is_running = loop.pending is not None and ledger.store.is_running(ledger.identity.id, loop.pending)
    gaps = [(earlier.at, later.at - earlier.at) for earlier, later in pairwise(journal) if later.at > earlier.at]
    usual = median(length for _, length in gaps[-_RECENT_GAPS:]) if len(gaps) >= _GAPS_NEEDED else None
    if loop.every is not None:
        usual = max(usual or 0, loop.every, 1)

    concerns = list(_escalations(loop))
    if loop.done is not None:
        concerns += [*_undelivered(loop), *_other_troubles(loop)]
        removed = f"; open items removed: {loop.removed}" if loop.removed else ""
        concerns.append(Concern(State.DONE, ("the agent said: " if loop.stop_word else "") + loop.done + removed))
    else:
        is_expected = is_running or sending.has_ended_its_repeater(loop)
        if journal and not is_expected and (silence := _why_overdue(_end_of(journal[-1]), gaps, usual, loop.clock)):
            concerns.append(Concern(State.OVERDUE, silence, "start its schedule, or: payloadlint forget {}"))
        concerns += [*_parking(loop), *_failures(loop, is_running), *_undelivered(loop), *_other_troubles(loop)]
    if loop.held:
        concerns.append(Concern(State.HELD, loop.held))
    if loop.doubt:
        concerns.append(Concern(State.OK, loop.doubt))

    state = concerns[0].state if concerns else State.OK
    return Health(State.RUNNING if is_running and not state.needs_attention else state, tuple(concerns), journal, usual)


def _end_of(tick: LoggedTick) -> float:
    return tick.at + (tick.agent_seconds or 0)


def _escalations(loop: Loop) -> Iterator[Concern]:
    remedy = 'payloadlint resume {} -m "YOUR ANSWER"'
    for escalation in loop.escalations:
        yield Concern(State.ASKING, f"the agent asks: {escalation.text or '(it gave no reason)'}", remedy)
    if loop.earlier_escalations:
        yield Concern(State.ASKING, f"and {loop.earlier_escalations} earlier escalations", remedy)


def _parking(loop: Loop) -> Iterator[Concern]:
    remedy = "payloadlint resume {}"
    if loop.parked_by_hand:
        yield Concern(State.PARKED, "parked by hand", remedy)
    if loop.parked == "stall":
        last_words = f"; the agent said: {loop.claim}" if loop.claim and not loop.escalations else ""
        yield Concern(State.PARKED, f"no progress in {loop.no_change} ticks{last_words}", remedy)
    if sending.is_out_of_calls(loop) and not loop.pending:
        yield Concern(State.PARKED, sending.describe_out_of_calls(loop), remedy)


def _failures(loop: Loop, is_running: bool) -> Iterator[Concern]:
    remedy = "payloadlint log {}"
    if loop.pending and not is_running:
        yield Concern(State.FAILING, "its last tick was killed", remedy)
    elif seconds := overrun(loop):
        cause = f"busy for {format_duration(round(seconds))}, past its timeout"
        yield Concern(State.FAILING, cause, "payloadlint park {} --kill")
    elif loop.failures:
        count = "" if loop.failures == 1 else f"{loop.failures} failures in a row: "
        yield Concern(State.FAILING, count + loop.error.partition("\n\n")[0].replace("\n", "; "), remedy)


def _other_troubles(loop: Loop) -> Iterator[Concern]:
    if loop.verification.failure:
        cause = f"`verify` failed: {verify_failure_in_short(loop.verification.failure)}"
        yield Concern(State.UNVERIFIED, cause, "payloadlint show {}")
    if loop.denied:
        remedy = "grant them to the agent, then: payloadlint resume {}"
        yield Concern(State.DENIED, "denied: " + ", ".join(loop.denied), remedy)
    for cause, why in _WHY_SET_ASIDE.items():
        if keys := listed(item.key for item in loop.set_aside if item.cause == cause):
            yield Concern(State.STUCK, f"set aside, since {why}: {keys}", "payloadlint resume {}")
    if loop.stuck:
        cause = "stuck: " + describe_stuck(loop.stuck, loop.steady_time).replace("\n", "; ")
        yield Concern(State.STUCK, cause, "payloadlint show {}")


def _undelivered(loop: Loop) -> Iterator[Concern]:
    if loop.notify_error:
        cause = f"`notify` fails, so notices are waiting ({len(loop.notices)}): {loop.notify_error}"
        yield Concern(State.FAILING, cause, "mend the `notify` command, and any tick will deliver them")


def _why_overdue(last: float, gaps: list[tuple[float, float]], usual: float | None, now: float) -> str | None:
    """A loop is overdue after two missed ticks, unless it has paused from this time of day before, as overnight."""
    silence = now - last
    if usual is None:
        longest = max([_LONGEST_FIRST_SILENCE, *(2.5 * length for _, length in gaps)])
        return f"no tick for {format_duration(silence)}" if silence > longest else None
    half_gap = min(usual, DAY) / 2
    habitual = (
        length for start, length in gaps if last - start > DAY / 2 and (last - start + half_gap) % DAY <= 2 * half_gap
    )
    if silence > max(2.5 * usual, max(habitual, default=0) + usual) + MINUTE:
        return f"no tick for {format_duration(round(silence))}, though usually every {format_duration(round(usual))}"
    return None
