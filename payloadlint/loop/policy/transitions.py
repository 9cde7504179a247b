"""What each stage of a tick does to a loop."""

from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.loop.policy import notices
from payloadlint.loop.policy.sending import Decision, Observation, TickOptions, max_sends
from payloadlint.store.model import Loop, Outcome, PendingTick, Remembered, Result, Spending
from payloadlint.text.times import DAY

KILLED = "interrupted: payloadlint was killed during this tick, or lost its lease"
_OUTCOMES_REMEMBERED = 5
# No observation has this digest, so whatever follows an empty queue is a change.
_SEEN_EMPTY = "empty"


class Delivery(NamedTuple):
    """How it went once the prompt was handed over."""

    failure: str | None = None
    interrupted: bool = False  # the agent was cut short, and may have acted
    outcomes: tuple[Outcome, ...] = ()  # those in its reply
    recorded: Outcome | None = None  # the one from `payloadlint outcome`
    no_outcome: str | None = None  # what to say if it gave none; None if it owes none


class Closing(NamedTuple):
    loop: Loop
    result: Result
    reason: str | None = None  # in place of why it was sent
    outcome: Outcome | None = None
    complete: bool = False


def configure(loop: Loop, kind: str, settings: Settings, text_digest: str) -> Loop:
    loop = loop._replace(kind=kind, park_threshold=settings.park_threshold, timeout=settings.timeout, text=text_digest)
    # A task may have been a monitor until its last edit.
    return loop._replace(parked=None) if kind == "task" else loop


def found_busy(loop: Loop) -> Loop:
    return loop._replace(busy_since=loop.busy_since or loop.clock)


def settle_killed(loop: Loop) -> Loop:
    """With the lock had and no agent left, a tick that is still pending was killed."""
    return fail_agent(loop, KILLED, loop.pending.started, interrupted=True) if loop.pending else loop


def finish(loop: Loop, evidence: str) -> Loop:
    """`until` has printed something."""
    if loop.done is None:
        loop = notices.forget(afresh(loop), notices.Event.DONE)._replace(cycle=loop.cycle + 1, done=evidence)
    return loop._replace(
        failures=0,
        agent_failures=0,
        parked_by_hand=False,
        stuck=(),
        stuck_untold=(),
        denied=(),
        busy_since=None,
        doubt="",
    )


def observe(loop: Loop, observation: Observation, now: float) -> Loop:
    """What good queries change before anything is decided."""
    told = set(loop.stuck) - set(loop.stuck_untold)
    loop = loop._replace(
        cycle=loop.cycle + 1,
        sends=tuple(sent for sent in loop.sends if now - sent < DAY),
        spending=tuple(spent for spent in loop.spending if now - spent.at < DAY),
        doubt=observation.doubt,
        stuck=observation.stuck,
        stuck_untold=tuple(item for item in observation.stuck if item not in told),
    )
    if observation.progress and loop.has_baseline:
        loop = afresh(loop)._replace(owed="progress was made")
    if observation.progress is not None:
        loop = loop._replace(has_baseline=True)
    if observation.empty and not loop.parked_by_hand:
        loop = afresh(loop)._replace(seen=_SEEN_EMPTY)
    return loop


def pass_over(loop: Loop, decision: Decision, started: float) -> Loop:
    """A tick whose queries worked, and that starts no agent."""
    if decision.result is Result.DONE:
        return loop
    if decision.result is Result.FAILED:  # it would have been sent, but the agent cannot be started
        return fail_agent(loop, decision.reason, started)
    # Only the agent's failures still stand, and those only while it is needed.
    failures = loop.agent_failures if decision.result is Result.HELD else 0
    return notices.with_failures(loop, failures)._replace(calls_saved=loop.calls_saved + 1, busy_since=None)


def begin(loop: Loop, pending: PendingTick, observation: Observation, settings: Settings, options: TickOptions) -> Loop:
    """Record the intent to send."""
    is_capped = not options.render_only and max_sends(loop, settings) is not None
    # The counters stop at the threshold, so that the prompt, the notice and `status` give one number.
    counts = not observation.empty and (loop.kind == "task" or loop.no_change < settings.park_threshold)
    return loop._replace(
        pending=pending._replace(counts=counts),
        awaited_log_number=None,
        calls=loop.calls + 1,
        sends=(*loop.sends, pending.started) if is_capped else loop.sends,
    )


def agent_started(loop: Loop, agent: tuple[int, str], timeout: float) -> Loop:
    return loop._replace(pending=loop.pending and loop.pending._replace(agent=agent, deadline=loop.clock + timeout))


def account(loop: Loop, spent: Spending, denied: tuple[str, ...], succeeded: bool) -> Loop:
    """What the agent's client reported, which holds for a failed call too."""
    if spent.cost_usd is not None or spent.tokens is not None:
        loop = loop._replace(spending=(*loop.spending, spent))
    return loop._replace(denied=denied, cost_unreported=succeeded and spent.cost_usd is None)


def close(loop: Loop, observation: Observation, delivery: Delivery, checked: str | None = None) -> Closing:
    """End the pending tick. `checked` is the fingerprint of the text, if the linter passed it."""
    pending = loop.pending
    assert pending is not None
    if delivery.failure:
        if delivery.recorded:
            loop = _remember(loop, pending.started, delivery.recorded, "that tick then failed")
        failed = fail_agent(loop, delivery.failure, pending.started, delivery.interrupted)
        return Closing(failed, Result.FAILED, delivery.failure)
    stalls = pending.escalating and not pending.resumed
    # The command and the reply may word the same outcome differently.
    recorded = [delivery.recorded] if delivery.recorded else []
    outcomes = recorded + [one for one in delivery.outcomes if not recorded or one.word != recorded[0].word]
    if delivery.no_outcome and len(outcomes) != 1:
        fault = f"no valid outcome: the agent gave {len(outcomes)} that differ" if outcomes else delivery.no_outcome
        failed = fail_agent(loop, fault, pending.started)
        return Closing(_stalled(failed), Result.ESCALATED, fault) if stalls else Closing(failed, Result.FAILED, fault)
    loop = _complete(loop, pending, observation)._replace(checked=checked or loop.checked)
    loop = _stalled(loop) if stalls else loop
    outcome = outcomes[0] if outcomes else None
    loop = take_outcome(loop, outcome) if outcome else loop
    if stalls:
        return Closing(loop, Result.ESCALATED, f"no progress in {loop.no_change} ticks", outcome, complete=True)
    return Closing(loop, Result.ESCALATED if escalates(loop, outcome) else Result.SENT, None, outcome, complete=True)


def _complete(loop: Loop, pending: PendingTick, observation: Observation) -> Loop:
    counted = pending.counts and not pending.resumed
    return notices.with_failures(loop, 0)._replace(
        pending=None,
        busy_since=None,
        agent_failures=0,
        interrupted=False,
        clock_stepped_back=False,
        last_action=pending.started,
        last_complete_cycle=pending.cycle,
        last_counted=counted,
        awaited_log_number=pending.log_number,
        seen=_SEEN_EMPTY if observation.empty else observation.digest,
        situation=observation.digest + observation.news,
        owed=loop.owed if pending.resumed else None,
        recheck_at=None,
        no_change=loop.no_change + counted,
        no_push=loop.no_push + counted,
        parked_sends=(*loop.parked_sends[-1:], pending.started) if loop.parked else (),
    )


def _stalled(loop: Loop) -> Loop:
    return loop._replace(parked="stall", parked_at=loop.clock)


def escalates(loop: Loop, outcome: Outcome | None) -> bool:
    return outcome is not None and outcome.word == "escalate-park" and loop.kind == "monitor"


def take_outcome(loop: Loop, outcome: Outcome) -> Loop:
    """Apply the agent's word to the last complete tick. It resets nothing."""
    loop = _remember(loop, loop.last_action or loop.clock, outcome, "tool calls were denied" if loop.denied else "")
    claim = loop.outcomes[-1].outcome
    loop = loop._replace(awaited_log_number=None, claim=claim)
    if outcome.recheck is not None and loop.last_action:
        loop = loop._replace(recheck_at=loop.last_action + outcome.recheck)
    if outcome.word == "dispatch":
        return loop._replace(last_dispatch=loop.last_action, no_push=max(0, loop.no_push - loop.last_counted))
    if escalates(loop, outcome):
        if loop.situation != loop.escalated_in:
            loop = loop._replace(escalated_in=loop.situation, escalation_untold=True, escalation=claim)
        if not loop.parked:
            loop = loop._replace(parked="agent", parked_at=loop.clock)
    return loop


def _remember(loop: Loop, at: float, outcome: Outcome, doubt: str) -> Loop:
    latest = Remembered(at, f"{outcome.word} {outcome.detail}".strip(), doubt)
    return loop._replace(outcomes=(*loop.outcomes, latest)[-_OUTCOMES_REMEMBERED:])


def fail(loop: Loop, error: str) -> Loop:
    """A failure before anything was sent. No counter moves."""
    return loop._replace(failures=loop.failures + 1, error=error, busy_since=None)


def fail_agent(loop: Loop, error: str, started: float, interrupted: bool = False) -> Loop:
    """The change is not marked as seen, so the next tick sends it."""
    return loop._replace(
        pending=None,
        busy_since=None,
        owed="the last send failed",
        failures=max(loop.failures, loop.agent_failures) + 1,
        agent_failures=loop.agent_failures + 1,
        failed_at=started,
        error=error,
        interrupted=loop.interrupted or interrupted,
    )


def afresh(loop: Loop) -> Loop:
    loop = notices.forget(loop, notices.PARKED)
    return loop._replace(no_change=0, no_push=0, parked=None, parked_sends=())
