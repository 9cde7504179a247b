"""What each stage of a tick does to a loop, up to the call of its agent. `closing` has what comes after."""

from collections.abc import Sequence

from payloadlint.config.settings import NEVER, Settings
from payloadlint.loop.change.differences import shown_key
from payloadlint.loop.policy import notices, outbox, sending
from payloadlint.loop.policy.outbox import Event
from payloadlint.loop.policy.sending import Ending, Observation, TickOptions
from payloadlint.store.schema import Loop, PendingTick, Result, Verification
from payloadlint.text.times import DAY

# No observation has this digest, so whatever follows an empty queue is a change.
SEEN_EMPTY = "empty"
_MOST_REMOVED_NAMED = 100


def configure(loop: Loop, kind: str, settings: Settings, text_digest: str) -> Loop:
    """Take in the payload as it is now, since it may have been edited."""
    can_stall = settings.park_threshold != NEVER and (kind == "monitor" or settings.progress is not None)
    if loop.parked == "stall" and not can_stall:
        loop = afresh(loop)
    if settings.verify is None and loop.done is None:
        loop = loop._replace(verification=Verification(), stop_word=None)
    return loop._replace(
        kind=kind,
        park_threshold=settings.park_threshold,
        can_stall=can_stall,
        timeout=settings.timeout,
        stop_after=settings.stop_after,
        text=text_digest,
    )


def note_tick(loop: Loop, steady_start: float, every: float | None) -> Loop:
    """Keep what shows how often the loop ticks."""
    return loop._replace(recent_ticks=(*loop.recent_ticks[-2:], steady_start), every=every)


def found_busy(loop: Loop) -> Loop:
    return notices.tell_of_hanging(loop._replace(busy_since=loop.busy_since or loop.clock))


def note_removed(loop: Loop, items: Sequence[str]) -> Loop:
    """Tell the owner of open items that have left a checklist without being ticked."""
    if not items:
        return loop
    loop = loop._replace(removed=loop.removed + len(items))
    return outbox.add(loop, Event.REMOVED, removed=len(items), items=list(items[:_MOST_REMOVED_NAMED]))


def until_said_yes(loop: Loop, evidence: str) -> Loop:
    return finish(loop._replace(cycle=loop.cycle + 1, stop_word=None), evidence)


def finish(loop: Loop, evidence: str) -> Loop:
    """Make the loop done, or keep it so. Nothing is wrong with a loop that has no more to do."""
    if loop.done is None:
        loop = notices.forget(afresh(loop), Event.DONE)._replace(done=evidence)
    return loop._replace(
        failures=0,
        agent_failures=0,
        parked_by_hand=False,
        stuck=(),
        stuck_untold=(),
        held="",
        doubt="",
        busy_since=None,
    )


def why_done(loop: Loop) -> str:
    return f"the agent said: {loop.done}" if loop.stop_word else f"`until` said yes: {loop.done}"


def is_progress_held_back(loop: Loop) -> bool:
    """Work does not count while it breaks `verify`, unless that has never passed: a loop may start on a red suite."""
    return loop.verification.failure is not None and loop.verification.has_passed


def observe(loop: Loop, observation: Observation, now: float) -> Loop:
    """Take in what the queries showed, before anything is decided."""
    told = set(loop.stuck) - set(loop.stuck_untold)
    if newly := [shown_key(item.key) for item in observation.set_aside if item not in loop.set_aside]:
        # Those failures were the item's, so the agent is not backed off from.
        loop = outbox.add(loop, Event.SET_ASIDE, items=newly)._replace(agent_failures=0)
    loop = loop._replace(
        cycle=loop.cycle + 1,
        sends=tuple(sent for sent in loop.sends if now - sent < DAY),
        spending=tuple(spent for spent in loop.spending if now - spent.at < DAY),
        doubt=observation.doubt,
        set_aside=observation.set_aside,
        stuck=observation.stuck,
        stuck_untold=tuple(item for item in observation.stuck if item not in told),
    )
    if observation.progress and loop.has_baseline:
        loop = afresh(loop)._replace(owed="progress was made")
    if observation.progress is not None:
        loop = loop._replace(has_baseline=True)
    if sending.is_idle(loop, observation) and not loop.parked_by_hand:
        loop = afresh(loop)._replace(seen=SEEN_EMPTY)
    return loop


def pass_over(loop: Loop, ending: Ending) -> Loop:
    """End a tick whose queries worked, and that has no reason to call the agent."""
    if ending.result is Result.DONE:
        return loop
    # Only the agent's failures still stand, and those only while it is needed.
    failures = loop.agent_failures if ending.result is Result.HELD else 0
    held = ending.reason if ending.result is Result.HELD else ""
    return loop._replace(failures=failures, held=held, calls_saved=loop.calls_saved + 1, busy_since=None)


def begin(loop: Loop, pending: PendingTick, counts: bool, settings: Settings, options: TickOptions) -> Loop:
    """Record the intent to send. `counts` says whether this tick counts towards parking."""
    is_capped = not options.render_only and sending.max_sends(loop, settings) != NEVER
    # The counters stop at the threshold, so that the prompt, the notice and `status` give one number.
    pending = pending._replace(
        counts=counts and not sending.has_reached_threshold(loop),
        escalating=parks_after(loop, counts),
        answers_shown=len(loop.answers),
    )
    return loop._replace(
        pending=pending,
        held="",
        awaited_log_number=None,
        verification=loop.verification._replace(due=settings.verify is not None),
        stop_word=None,
        calls=loop.calls + 1,
        calls_since_resume=loop.calls_since_resume + 1,
        sends=(*loop.sends, pending.started) if is_capped else loop.sends,
    )


def parks_after(loop: Loop, counts: bool) -> bool:
    """Whether the tick that is about to be sent is the last before the loop parks for lack of progress."""
    return counts and not loop.parked and sending.has_reached_threshold(loop)


def agent_started(loop: Loop, process: tuple[int, str], timeout: float) -> Loop:
    return loop._replace(pending=loop.pending and loop.pending._replace(agent=process, deadline=loop.clock + timeout))


def fail(loop: Loop, error: str) -> Loop:
    """Record a failure that came before anything was sent. No counter moves."""
    return loop._replace(failures=loop.failures + 1, error=error, busy_since=None)


def afresh(loop: Loop) -> Loop:
    """Zero the counters and unpark."""
    return notices.forget(loop, notices.PARKED)._replace(no_change=0, no_push=0, parked=None, parked_sends=())
