"""From a loop's state and what its queries gave, to what this tick does and tells the agent. Pure."""

import json
from itertools import groupby
from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.loop.change import places, progress, snapshots
from payloadlint.loop.change.differences import differences, item_differences, listed
from payloadlint.loop.change.digests import digest
from payloadlint.loop.policy import sending, transitions
from payloadlint.loop.policy.clock import has_passed
from payloadlint.loop.policy.sending import Decision, Observation, TickOptions
from payloadlint.loop.tick.gathering import Gathered, names_cursor
from payloadlint.payload.model import Payload
from payloadlint.prompt.briefing import Briefing
from payloadlint.prompt.values import Frame
from payloadlint.store.model import Loop, Memory, Result, StuckItem
from payloadlint.text.cleaning import excerpt
from payloadlint.text.times import MINUTE, format_duration

_OUTCOME_SHOWN = 120
_MOST_STUCK_LINES = 10
_MOST_STUCK_KEYS = 50


class Plan(NamedTuple):
    loop: Loop  # having taken in the observation
    decision: Decision
    observation: Observation
    memory: Memory  # from now on
    memory_once_complete: Memory
    briefing: Briefing | None = None  # if it is sent


def plan_tick(
    payload: Payload, loop: Loop, memory: Memory, gathered: Gathered, now: float, options: TickOptions
) -> Plan:
    settings = payload.settings
    loop = transitions.configure(loop, payload.kind, settings, digest(payload.source.text))
    if gathered.finished:
        decision = Decision(Result.DONE, why_done(gathered.finished))
        return Plan(transitions.finish(loop, gathered.finished), decision, Observation(""), memory, memory)

    steady_now = now + loop.rewound
    volatile = snapshots.Volatile(settings, gathered.asides)
    watched = snapshots.watch(
        payload.source.text, gathered.outputs, volatile, settings.transient, memory.items, steady_now
    )
    new_ids, seen_ids = progress.take_in(memory.progress, gathered.progress.text if gathered.progress else "")
    read = memory._replace(items=watched.items, progress=seen_ids)
    shown_items = {name: {key: item[1] for key, item in items.items()} for name, items in watched.items.items()}
    delivered = read._replace(snapshot=watched.snapshot, shown_items=shown_items, cursor=gathered.cursor)
    is_cursor_ahead = _is_cursor_ahead(memory, gathered)
    has_news = watched.news or (is_cursor_ahead and not any(map(names_cursor, gathered.outputs)))
    observation = Observation(
        digest(json.dumps(watched.snapshot) + (json.dumps(shown_items, sort_keys=True) if shown_items else "")),
        news=digest(json.dumps(watched.news)) if has_news else "",
        empty=snapshots.are_queues_empty(gathered.outputs),
        progress=new_ids if gathered.progress else None,
        stuck=_stuck_items(loop, watched, settings, steady_now),
        doubt=snapshots.doubt_about_queues(gathered.outputs),
    )

    loop = transitions.observe(loop, observation, now)
    decision = sending.decide(loop, observation, settings, now, options)
    if observation.doubt:
        decision = decision._replace(reason=f"{decision.reason}; {observation.doubt}")
    if decision.result is not Result.SENT:
        # What comes after an empty queue is compared with that.
        kept = delivered if decision.result is Result.EMPTY else read
        kept = kept._replace(cursor=memory.cursor if is_cursor_ahead else gathered.cursor)
        return Plan(loop, _with_remarks(decision, gathered), observation, kept, delivered)
    failed = [output for output in gathered.outputs if output.failed]
    kept_places = places.places_kept(failed, frame_of(loop, settings, now), loop, memory.places)
    delivered = delivered._replace(places=kept_places)
    is_monitor = loop.kind == "monitor"
    briefing = Briefing(
        frame_of(loop, settings, now),
        gathered.outputs,
        changes=differences(memory, delivered, watched.news) if is_monitor else item_differences(memory, delivered),
        stuck=describe_stuck(loop.stuck, steady_now),
        outcomes=_describe_outcomes(loop, now) if is_monitor else "",
        interrupted=loop.interrupted,
        escalating=decision.escalating,
        parked=bool(loop.parked),
        reply_is_read=not options.render_only,
    )
    return Plan(loop, decision, observation, read, delivered, briefing)


def frame_of(loop: Loop, settings: Settings, now: float) -> Frame:
    counters = loop.no_change, loop.no_push, settings.park_threshold
    return Frame(now, loop.cycle, loop.last_action, loop.last_dispatch, *counters)


def why_done(evidence: str) -> str:
    return f"`until` printed: {evidence}"


def describe_stuck(items: tuple[StuckItem, ...], steady_now: float) -> str:
    """A line for the items of one query that stopped at one time, the longest stuck first."""
    lines = []
    is_one_query = len({item.query for item in items}) == 1
    for (query, since), group in groupby(items, lambda item: (item.query, item.since)):
        keys, age = listed((item.key for item in group), _MOST_STUCK_KEYS), _age(steady_now - since)
        lines.append(f"{keys}: unchanged for {age}" + ("" if is_one_query else f" (in {excerpt(query, 40)})"))
    if len(lines) > _MOST_STUCK_LINES:
        lines[_MOST_STUCK_LINES:] = [f"… and {len(lines) - _MOST_STUCK_LINES} more lines"]
    return "\n".join(lines)


def _stuck_items(
    loop: Loop, watched: snapshots.Watched, settings: Settings, steady_now: float
) -> tuple[StuckItem, ...]:
    stuck = [
        StuckItem(name, key, since)
        for name, items in watched.items.items()
        for key, (since, _) in items.items()
        if watched.snapshot[name] != snapshots.FAILED and has_passed(settings.stuck_after, since, steady_now)
    ]
    # Of a query that failed, nothing new is known.
    stuck += [item for item in loop.stuck if watched.snapshot.get(item.query) == snapshots.FAILED]
    return tuple(sorted(stuck, key=lambda item: (item.since, item.query, len(item.key), item.key)))


def _is_cursor_ahead(memory: Memory, gathered: Gathered) -> bool:
    """Whether it has moved past something that the agent must see. If a script moved it, we can only assume so."""
    readers = [output for output in gathered.outputs if names_cursor(output)]
    passed_nothing = bool(readers) and all(snapshots.is_nothing(output.text) for output in readers)
    return gathered.cursor != memory.cursor and not passed_nothing


def _with_remarks(decision: Decision, gathered: Gathered) -> Decision:
    """No prompt shows what an empty queue's queries said besides, so the log does."""
    if decision.result is not Result.EMPTY:
        return decision
    remarks = [decision.reason]
    for output in gathered.outputs:
        remarks += [f"exit status {output.status}"] if output.status else []
        remarks += [f"stderr: {output.stderr[-300:]}"] if output.stderr else []
    return decision._replace(reason="; ".join(remarks)[:1000])


def _describe_outcomes(loop: Loop, now: float) -> str:
    lines = [
        f"{_age(now - at)} ago: {excerpt(outcome, _OUTCOME_SHOWN)}" + (f" ({doubt})" if doubt else "")
        for at, outcome, doubt in loop.outcomes
    ]
    if loop.agent_failures and not any(one.at == loop.failed_at for one in loop.outcomes):
        lines.append(f"{_age(now - loop.failed_at)} ago: no outcome (that tick failed, and may have acted)")
    return "\n".join(lines)


def _age(seconds: float) -> str:
    """To the minute, so that a dry run and the tick after it give the same prompt."""
    return format_duration(round(seconds / MINUTE) * MINUTE) if seconds >= MINUTE else "<1m"
