"""Whether a tick is sent, and why."""

from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.loop.policy.clock import has_passed
from payloadlint.store.model import Loop, Result, Spending, StuckItem
from payloadlint.text.times import DAY, HOUR, MINUTE, format_duration

FAILURES_TO_HOLD = 3
MONITOR_MAX_SENDS = 100
_PARKED_SENDS = 2


class Observation(NamedTuple):
    """What a tick's queries amount to."""

    digest: str  # of the text and the watched output
    news: str = ""  # digest of what the queries that ask for new things printed, if anything
    empty: bool = False
    progress: int | None = None  # how many ids were never seen before; None without a `progress` command
    stuck: tuple[StuckItem, ...] = ()
    doubt: str = ""  # why a queue that printed nothing is not taken for empty


class TickOptions(NamedTuple):
    force: bool = False
    render_only: bool = False  # the prompt is printed, and no reply is read


class Decision(NamedTuple):
    result: Result
    reason: str
    escalating: bool = False


def decide(loop: Loop, observation: Observation, settings: Settings, now: float, options: TickOptions) -> Decision:
    """The first matching row of the table in docs/loops.md, for a loop that has taken in this observation."""
    if loop.parked_by_hand:
        return Decision(Result.PARKED, "parked by hand")
    if observation.empty:
        return Decision(Result.SENT if options.render_only else Result.EMPTY, "every queue is empty")
    if not (options.force or options.render_only) and (hold := _why_held(loop, settings, now)):
        return Decision(Result.HELD, hold)
    if loop.kind != "monitor":
        return Decision(Result.SENT, "a task is sent on every tick")
    escalating = not loop.parked and loop.no_change >= settings.park_threshold
    if options.force:
        return Decision(Result.SENT, "forced", escalating)
    change = _why_changed(loop, observation)
    if loop.parked:
        return _decide_parked(loop, change, settings, now)
    if reason := change or loop.owed or _why_due(loop, settings, now) or ("rendered" if options.render_only else None):
        return Decision(Result.SENT, reason, escalating)
    return Decision(Result.UNCHANGED, "no change, and no resend is due")


def max_sends(loop: Loop, settings: Settings) -> int | None:
    return settings.max_sends or (MONITOR_MAX_SENDS if loop.kind == "monitor" else None)


def spent_in_a_day(loop: Loop, now: float) -> Spending:
    """Each sum is None if no agent reported it."""
    recent = [spent for spent in loop.spending if now - spent.at < DAY]
    costs = [spent.cost_usd for spent in recent if spent.cost_usd is not None]
    tokens = [spent.tokens for spent in recent if spent.tokens is not None]
    return Spending(now, round(sum(costs), 9) if costs else None, sum(tokens) if tokens else None)


def has_reached_max_sends(loop: Loop, settings: Settings, now: float) -> bool:
    limit = max_sends(loop, settings)
    return limit is not None and sum(now - sent < DAY for sent in loop.sends) >= limit


def has_reached_max_cost(loop: Loop, settings: Settings, now: float) -> bool:
    return settings.max_cost is not None and (spent_in_a_day(loop, now).cost_usd or 0) >= settings.max_cost


def _why_held(loop: Loop, settings: Settings, now: float) -> str | None:
    if has_reached_max_sends(loop, settings, now):
        return f"max-sends ({max_sends(loop, settings)} in 24h) is reached"
    if has_reached_max_cost(loop, settings, now):
        return f"max-cost (${settings.max_cost:g} in 24h) is reached"
    backs_off = max_sends(loop, settings) or settings.max_cost
    if backs_off and loop.agent_failures >= FAILURES_TO_HOLD:
        pause = min(5 * MINUTE * 2 ** min(loop.agent_failures - FAILURES_TO_HOLD, 4), HOUR)
        if not has_passed(pause, loop.failed_at, now):
            wait = format_duration(loop.failed_at + pause - now)
            return f"the agent failed {loop.agent_failures} times in a row; the next try is in {wait}"
    return None


def _why_changed(loop: Loop, observation: Observation) -> str | None:
    if loop.seen is None:
        return "no tick has completed yet"
    if observation.digest != loop.seen:
        return "the payload or its output changed"
    return "a query found something since the last tick" if observation.news else None


def _why_due(loop: Loop, settings: Settings, now: float) -> str | None:
    if loop.last_action is None or has_passed(settings.resend_after, loop.last_action, now):
        return f"no change, but resend-after ({format_duration(settings.resend_after)}) has passed"
    if loop.recheck_at and has_passed(loop.recheck_at - loop.last_action, loop.last_action, now):
        return "the agent asked for a recheck"
    return None


def _decide_parked(loop: Loop, change: str | None, settings: Settings, now: float) -> Decision:
    if has_passed(DAY, loop.last_action or loop.parked_at, now):
        return Decision(Result.SENT, "parked, but a day has passed")
    if not change:
        return Decision(Result.PARKED, "no change since it parked")
    if sum(now - sent < settings.resend_after for sent in loop.parked_sends) >= _PARKED_SENDS:
        return Decision(Result.PARKED, f"changed, but already sent twice in {format_duration(settings.resend_after)}")
    return Decision(Result.SENT, f"parked, but {change}")
