"""What the end of an agent's call, and then of `verify`, does to a loop."""

from typing import NamedTuple

from payloadlint.errors import AGENT_FAILED, NO_OUTCOME, PARKED
from payloadlint.loop.policy import outbox, sending, transitions
from payloadlint.loop.policy.outbox import Event
from payloadlint.loop.policy.sending import Ending, Observation
from payloadlint.store.schema import (
    Escalation,
    Loop,
    Outcome,
    PendingTick,
    RememberedOutcome,
    Result,
    Spending,
    Verification,
)
from payloadlint.text.cleaning import clean

KILLED = "interrupted: payloadlint was killed during this tick, or lost its lease"
_OUTCOMES_REMEMBERED = 5
_ESCALATIONS_KEPT = 100
_FAILED_REPLY_KEPT = 1500
_LAST_WORDS_KEPT = 500


class AgentReport(NamedTuple):
    """What came back from the agent. Behind `render`, nothing does."""

    reply: str = ""  # masked
    failure: str | None = None
    interrupted: bool = False  # the agent was cut short
    outcomes: tuple[Outcome, ...] = ()  # those in its reply
    why_no_outcome: str | None = None  # what to say if it gave none; None if it owes none
    stop_word: str | None = None  # if its reply ended in it
    denied: tuple[str, ...] = ()
    is_blank: bool = False  # its client's output shows that it neither said nor did anything


def account(loop: Loop, spent: Spending, succeeded: bool) -> Loop:
    """Record what the agent's client reported, which holds for a failed call too."""
    if spent.cost_usd is not None or spent.tokens is not None:
        loop = loop._replace(spending=(*loop.spending, spent))
    return loop._replace(cost_unreported=succeeded and spent.cost_usd is None)


def close(loop: Loop, observation: Observation, report: AgentReport) -> tuple[Loop, Ending]:
    """End the pending tick. The ending has no reason if the one for sending it still stands."""
    pending = loop.pending
    assert pending is not None
    # The command and the reply may word the same outcome differently.
    recorded = _recorded_outcome(loop)
    outcomes = [recorded] if recorded else []
    outcomes += [one for one in report.outcomes if not recorded or one.word != recorded.word]
    for outcome in outcomes:
        loop = _note_escalation(loop, outcome, pending.started)
    loop = loop._replace(denied=report.denied or loop.denied)
    if report.failure:
        failure = "the agent was ended by `park --kill`" if pending.killed_by_owner else report.failure
        loop = fail_agent(loop, failure, pending.started, report.interrupted, None if report.is_blank else report.reply)
        return loop, Ending(Result.FAILED, failure, AGENT_FAILED)

    stalls = pending.escalating and not pending.resumed
    if report.why_no_outcome and len(outcomes) != 1 and not report.stop_word:
        fault = f"no valid outcome: the agent gave {len(outcomes)} that differ" if outcomes else report.why_no_outcome
        loop = fail_agent(loop, fault, pending.started, reply=report.reply)
        if stalls:
            return _stalled(loop), Ending(Result.ESCALATED, fault, PARKED)
        return loop, Ending(Result.FAILED, fault, NO_OUTCOME)

    loop = _complete(loop, pending, observation)._replace(denied=report.denied)
    no_change = loop.no_change
    if stalls:
        loop = _stalled(loop)
    # Where no outcome is owed there may be several. Then an escalation counts, or else the last.
    last = next((one for one in outcomes if escalates(one)), outcomes[-1] if outcomes else None)
    if last:
        loop = take_outcome(loop, last)
    elif stalls:
        loop = loop._replace(claim=" ".join(report.reply[-_LAST_WORDS_KEPT:].split()))
    if cause := why_batch_is_unhandled(last, report):
        waiting = [item._replace(cause=cause) for item in observation.batch]
        loop = loop._replace(set_aside=(*loop.set_aside, *waiting))
    if report.stop_word and not (last and escalates(last)):
        loop = _finish_if_verified(loop._replace(stop_word=report.stop_word))
    if stalls:
        return loop, Ending(Result.ESCALATED, f"no progress in {no_change} ticks", PARKED, last)
    if last and escalates(last):
        return loop, Ending(Result.ESCALATED, "", PARKED, last)
    return loop, Ending(Result.SENT, "", 0, last)


def why_batch_is_unhandled(outcome: Outcome | None, report: AgentReport) -> str | None:
    """Return why a complete tick may not have handled its items, which then wait for the owner."""
    if outcome and escalates(outcome):
        return "escalated"
    return "denied" if report.denied else None


def _complete(loop: Loop, pending: PendingTick, observation: Observation) -> Loop:
    counted = pending.counts and not pending.resumed
    return loop._replace(
        pending=None,
        busy_since=None,
        failures=0,
        agent_failures=0,
        interrupted=False,
        failed_replies=(),
        clock_stepped_back=False,
        answers=loop.answers[pending.answers_shown :],
        last_action=pending.started,
        last_complete_cycle=pending.cycle,
        last_counted=counted,
        awaited_log_number=pending.log_number,
        seen=transitions.SEEN_EMPTY if sending.is_idle(loop, observation) else observation.digest,
        owed=loop.owed if pending.resumed else None,
        recheck_at=None,
        no_change=loop.no_change + counted,
        no_push=loop.no_push + counted,
        parked_sends=(*loop.parked_sends[-1:], pending.started) if loop.parked else (),
    )


def _stalled(loop: Loop) -> Loop:
    return loop._replace(parked="stall", parked_at=loop.clock)


def escalates(outcome: Outcome) -> bool:
    return outcome.word == "escalate-park"


def take_outcome(loop: Loop, outcome: Outcome) -> Loop:
    """Apply the agent's word to the last complete tick. It resets nothing."""
    at = loop.last_action or loop.clock
    loop = _remember(loop, at, outcome, "tool calls were denied" if loop.denied else "")
    loop = loop._replace(awaited_log_number=None, claim=loop.outcomes[-1].outcome)
    if outcome.recheck is not None:
        loop = loop._replace(recheck_at=at + outcome.recheck)
    if outcome.word == "dispatch":
        return loop._replace(last_dispatch=at, no_push=max(0, loop.no_push - loop.last_counted))
    if escalates(outcome) and not loop.parked:
        loop = loop._replace(parked="agent", parked_at=loop.clock)
    return _note_escalation(loop, outcome, at)


def _note_escalation(loop: Loop, outcome: Outcome, at: float) -> Loop:
    """Keep each different escalation for the owner, whatever becomes of the tick that gave it."""
    if not escalates(outcome) or any(one.text == outcome.detail for one in loop.escalations):
        return loop
    escalations = (*loop.escalations, Escalation(at, outcome.detail))
    surplus = max(0, len(escalations) - _ESCALATIONS_KEPT)
    return loop._replace(escalations=escalations[surplus:], earlier_escalations=loop.earlier_escalations + surplus)


def _remember(loop: Loop, at: float, outcome: Outcome, doubt: str) -> Loop:
    latest = RememberedOutcome(at, f"{outcome.word} {outcome.detail}".strip(), doubt)
    return loop._replace(outcomes=(*loop.outcomes, latest)[-_OUTCOMES_REMEMBERED:])


def _recorded_outcome(loop: Loop) -> Outcome | None:
    """It is masked again, since the process that recorded it did not know the secrets among this tick's values."""
    outcome = loop.pending.outcome if loop.pending else None
    return outcome and outcome._replace(detail=clean(outcome.detail))


def forward_reply(loop: Loop, report: AgentReport, ending: Ending) -> Loop:
    """Queue the reply of a complete tick for the owner, if the tick did something."""
    word = ending.outcome.word if ending.outcome else None
    did_something = word == "dispatch" or (report.why_no_outcome is None and word != "verify-and-decrement")
    return outbox.add(loop, Event.REPLY, reply=report.reply.strip()) if did_something and report.reply.strip() else loop


def fail_agent(loop: Loop, error: str, started: float, interrupted: bool = False, reply: str | None = None) -> Loop:
    """Record a call that failed. The change is not marked as seen, so the next tick sends it.

    `reply` is None if the agent did nothing, or if nobody saw what it said.
    """
    if recorded := _recorded_outcome(loop):
        loop = _note_escalation(_remember(loop, started, recorded, "that tick then failed"), recorded, started)
    replies = loop.failed_replies
    if reply is not None and (end := reply.strip()[-_FAILED_REPLY_KEPT:]) not in replies:
        # The first may tell of work that was done, and the later ones only of an outage.
        replies = (*replies[:2], end)
    return loop._replace(
        pending=None,
        busy_since=None,
        owed="the last send failed",
        failures=max(loop.failures, loop.agent_failures) + 1,
        agent_failures=loop.agent_failures + 1,
        failed_at=started,
        error=error,
        interrupted=loop.interrupted or interrupted,
        failed_replies=replies,
    )


def abandon(loop: Loop, error: str = KILLED, may_have_acted: bool = True) -> Loop:
    """End a pending tick that cannot end by itself. If only `verify` was cut short, that is simply still due."""
    if loop.pending is None or loop.pending.verifying:
        return loop._replace(pending=None)
    return fail_agent(loop, error, loop.pending.started, may_have_acted)


def begin_verifying(loop: Loop, pending: PendingTick) -> Loop:
    return loop._replace(pending=pending._replace(verifying=True))


def end_verifying(loop: Loop, failure: str | None) -> Loop:
    """Record how `verify` went. A stop word that the agent has said finishes the loop now, or is void."""
    if failure is None:
        return _finish_if_verified(loop._replace(pending=None, verification=Verification(has_passed=True)))
    verification = loop.verification._replace(due=False, failure=failure, failures=loop.verification.failures + 1)
    loop = outbox.add_to_latest_reply(loop, since=loop.last_action or 0, verify_failure=failure)
    return loop._replace(pending=None, verification=verification, stop_word=None)


def _finish_if_verified(loop: Loop) -> Loop:
    if loop.answers:  # the agent said its stop word without having seen them
        return loop._replace(stop_word=None)
    return transitions.finish(loop, loop.stop_word) if loop.stop_word and not loop.verification.due else loop


def mark_checked(loop: Loop, fingerprint: str) -> Loop:
    """Remember that this text passed the linter and then completed a tick."""
    return loop._replace(checked=fingerprint)
