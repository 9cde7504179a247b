"""Whether a tick is sent, and why."""

from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.loop.policy.clock import has_passed
from payloadlint.store.schema import BatchItem, Loop, Outcome, Result, Spending, StuckItem
from payloadlint.text.times import DAY, HOUR, MINUTE, format_duration

FAILURES_TO_HOLD = 3
# A task is sent on every tick, so its cap has room for a schedule of five minutes.
_DEFAULT_MAX_SENDS = {"monitor": 100, "task": 300}
_PARKED_SENDS = 2


class Observation(NamedTuple):
    """What a tick's queries amount to, compared with the last complete tick."""

    digest: str  # of the text and the watched output
    news: bool = False  # a query that asks only for new things printed some
    empty: bool = False  # every queue is empty
    doubt: str = ""  # why a queue that printed nothing is not taken for empty
    progress: int | None = None  # how many ids were never seen before; None if `progress` was not read
    items_changed: bool = False
    only_arrivals: bool = False  # the only change is that items have arrived
    batch: tuple[BatchItem, ...] = ()  # what this tick would hand over
    stuck: tuple[StuckItem, ...] = ()
    set_aside: tuple[BatchItem, ...] = ()


class TickOptions(NamedTuple):
    """How the tick was asked for on the command line."""

    force: bool = False
    render_only: bool = False  # the prompt is printed, and no reply is read
    every: float | None = None


class Ending(NamedTuple):
    """How a tick ends. Until its agent has been called, `sent` means that it is to be sent."""

    result: Result
    reason: str
    exit_code: int = 0
    outcome: Outcome | None = None


def decide(loop: Loop, observation: Observation, settings: Settings, now: float, options: TickOptions) -> Ending:
    """Apply the table in docs/loops.md to a loop that has taken in this observation. The first matching row wins."""
    if loop.parked_by_hand:
        return Ending(Result.PARKED, "parked by hand")
    if is_out_of_calls(loop):
        return Ending(Result.PARKED, describe_out_of_calls(loop))
    if is_idle(loop, observation):
        return Ending(Result.SENT if options.render_only else Result.EMPTY, "every queue is empty")
    if options.force:
        return Ending(Result.SENT, "forced")
    if not options.render_only and (hold := _why_held(loop, settings, now)):
        return Ending(Result.HELD, hold)
    if loop.parked:
        return _decide_parked(loop, observation, settings, now)
    reason = _why_changed(loop, observation) or _why_sent_anyway(loop, settings, now)
    if reason or options.render_only:
        return Ending(Result.SENT, reason or "rendered")
    return Ending(Result.UNCHANGED, "no change, and no resend is due")


def counts_towards_parking(loop: Loop, observation: Observation, settings: Settings, now: float) -> bool:
    """A tick that is sent to hand over new work says nothing about whether the loop gets anywhere."""
    if is_idle(loop, observation) or observation.batch:
        return False
    return not observation.only_arrivals or _why_sent_anyway(loop, settings, now) is not None


def has_reached_threshold(loop: Loop) -> bool:
    return loop.can_stall and loop.no_change >= loop.park_threshold


def is_idle(loop: Loop, observation: Observation) -> bool:
    """Whether every queue is empty, and nothing else needs the agent."""
    return observation.empty and not what_the_agent_must_hear(loop)


def is_out_of_calls(loop: Loop) -> bool:
    return loop.stop_after is not None and loop.calls_since_resume >= loop.stop_after


def has_ended_its_repeater(loop: Loop) -> bool:
    """Whether `run --every` ticked this loop, and has exited because the loop is done or has parked by itself."""
    is_over = loop.done is not None or loop.parked is not None or is_out_of_calls(loop)
    return loop.every is not None and is_over


def describe_out_of_calls(loop: Loop) -> str:
    return f"stop-after ({loop.stop_after} agent calls) is reached"


def max_sends(loop: Loop, settings: Settings) -> int:
    """Return the most agent calls in any 24 hours, or 0 if there is no such limit."""
    return _DEFAULT_MAX_SENDS[loop.kind] if settings.max_sends is None else settings.max_sends


def spent_in_a_day(loop: Loop, now: float) -> Spending:
    """Add up the last 24 hours. A sum is None if no agent reported it."""
    recent = [spent for spent in loop.spending if now - spent.at < DAY]
    costs = [spent.cost_usd for spent in recent if spent.cost_usd is not None]
    tokens = [spent.tokens for spent in recent if spent.tokens is not None]
    return Spending(now, round(sum(costs), 9) if costs else None, sum(tokens) if tokens else None)


def has_reached_max_sends(loop: Loop, settings: Settings, now: float) -> bool:
    return 0 < max_sends(loop, settings) <= sum(now - sent < DAY for sent in loop.sends)


def has_reached_max_cost(loop: Loop, settings: Settings, now: float) -> bool:
    return settings.max_cost is not None and (spent_in_a_day(loop, now).cost_usd or 0) >= settings.max_cost


def _why_held(loop: Loop, settings: Settings, now: float) -> str | None:
    if has_reached_max_sends(loop, settings, now):
        return f"max-sends ({max_sends(loop, settings)} in 24h) is reached"
    if has_reached_max_cost(loop, settings, now):
        return f"max-cost (${settings.max_cost:g} in 24h) is reached"
    if loop.agent_failures >= FAILURES_TO_HOLD:
        pause = min(5 * MINUTE * 2 ** min(loop.agent_failures - FAILURES_TO_HOLD, 4), HOUR)
        if not has_passed(pause, loop.failed_at, now):
            wait = format_duration(loop.failed_at + pause - now)
            return f"the agent failed {loop.agent_failures} times in a row; the next try is in {wait}"
    return None


def _why_changed(loop: Loop, observation: Observation) -> str | None:
    if observation.batch:
        return "items are waiting"
    if loop.seen is None:
        return "no tick has completed yet"
    if observation.digest != loop.seen:
        return "the payload or its output changed"
    return "a query found something since the last tick" if observation.news else None


def what_the_agent_must_hear(loop: Loop) -> str | None:
    """Return what must reach the agent even if its queues are empty or `until` says yes."""
    if loop.answers:
        return "the owner has answered"
    return "`verify` failed" if loop.verification.failure else None


def _why_sent_anyway(loop: Loop, settings: Settings, now: float) -> str | None:
    if reason := what_the_agent_must_hear(loop) or loop.owed:
        return reason
    if loop.kind == "task":
        return "a task is sent on every tick"
    if loop.last_action is None or has_passed(settings.resend_after, loop.last_action, now):
        return f"no change, but resend-after ({format_duration(settings.resend_after)}) has passed"
    if loop.recheck_at and has_passed(loop.recheck_at - loop.last_action, loop.last_action, now):
        return "the agent asked for a recheck"
    return None


def _decide_parked(loop: Loop, observation: Observation, settings: Settings, now: float) -> Ending:
    """Parking saves calls when there is no news, and holds no news back for more than an hour."""
    if has_passed(DAY, loop.last_action or loop.parked_at, now):
        return Ending(Result.SENT, "parked, but a day has passed")
    change = _why_changed(loop, observation)
    if not change:
        return Ending(Result.PARKED, "no change since it parked")
    is_urgent = loop.parked == "stall" and (observation.items_changed or bool(observation.batch))
    window = min(settings.resend_after, HOUR)
    recent = [sent for sent in loop.parked_sends if not has_passed(window, sent, now)]
    if len(recent) >= _PARKED_SENDS and not is_urgent:
        return Ending(Result.PARKED, f"changed, but already sent twice in {format_duration(window)}")
    return Ending(Result.SENT, f"parked, but {change}")
