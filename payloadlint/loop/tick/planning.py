"""From a loop's state and what its queries gave, to what this tick does and tells the agent. Nothing here runs."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from payloadlint.config.settings import Settings
from payloadlint.loop.change import batches, places, progress, snapshots
from payloadlint.loop.change.differences import describe_stuck, differences, item_differences, rounded_age
from payloadlint.loop.change.digests import digest
from payloadlint.loop.change.items import have_only_arrived
from payloadlint.loop.policy import sending, transitions
from payloadlint.loop.policy.clock import has_passed
from payloadlint.loop.policy.sending import Ending, Observation, TickOptions
from payloadlint.loop.tick.gathering import Gathered, names_cursor
from payloadlint.payload.model import Payload
from payloadlint.prompt.briefing import Briefing
from payloadlint.prompt.query_output import Output
from payloadlint.prompt.values import Frame
from payloadlint.store.schema import Loop, Memory, Result, StuckItem
from payloadlint.text.cleaning import excerpt

_OUTCOME_SHOWN = 120


class Plan(NamedTuple):
    loop: Loop  # having taken in the observation
    ending: Ending
    observation: Observation
    memory: Memory  # from now on, which is as if the tick had failed, since it may be killed
    memory_once_complete: Memory
    memory_if_unhandled: Memory  # the same, but with the batch not handled
    new_ids: int = 0  # the progress that it found
    briefing: Briefing | None = None  # None unless it is sent
    counts: bool = False  # towards parking


def plan_tick(
    payload: Payload, loop: Loop, memory: Memory, gathered: Gathered, now: float, options: TickOptions
) -> Plan:
    settings = payload.settings
    loop = transitions.configure(loop, payload.kind, settings, digest(payload.source.text))
    for path, items in gathered.checklists.items():
        loop = transitions.note_removed(loop, progress.removed_items(memory.checklists.get(path, {}), items))
    memory = memory._replace(checklists=gathered.checklists or memory.checklists)
    if gathered.finished:
        loop = transitions.until_said_yes(loop, gathered.finished)
        return Plan(loop, Ending(Result.DONE, transitions.why_done(loop)), Observation(""), memory, memory, memory)

    batch = batches.choose_batch(gathered.outputs, memory, loop.set_aside, settings.max_bytes)
    gathered = gathered._replace(outputs=batch.outputs, cursor=_cursor_after(memory, gathered, batch.unfinished))
    volatile = snapshots.Volatile(settings, gathered.asides)
    steady_now = now + loop.rewound
    watched = snapshots.take_snapshot(
        payload.source.text, gathered.outputs, volatile, settings.transient, memory.items, steady_now
    )
    new_ids, seen_ids = None, memory.progress
    if gathered.progress and not (loop.has_baseline and transitions.is_progress_held_back(loop)):
        new_ids, seen_ids = progress.take_in(memory.progress, gathered.progress.text)
    # `read` holds from now on, and `shown` once the agent has seen these outputs.
    read = batches.without_gone_items(memory, batch)._replace(items=watched.items, progress=seen_ids)
    shown = read._replace(snapshot=watched.snapshot, shown_items=watched.compared_items(), cursor=gathered.cursor)
    observation = _compare(memory, shown, gathered, bool(watched.news), settings)._replace(
        progress=new_ids,
        batch=batch.taken,
        stuck=_stuck_items(loop, watched, settings, steady_now),
        set_aside=batch.set_aside,
    )

    found = (new_ids or 0) if loop.has_baseline else 0
    loop = transitions.observe(loop, observation, now)
    ending = sending.decide(loop, observation, settings, now, options)
    ending = ending._replace(reason="; ".join(filter(None, [ending.reason, observation.doubt])))
    if ending.result is not Result.SENT:
        # What comes after an empty queue is compared with that.
        kept = shown if ending.result is Result.EMPTY else read
        kept = kept._replace(cursor=memory.cursor if _is_cursor_ahead(memory, gathered) else gathered.cursor)
        return Plan(loop, _with_remarks(ending, gathered), observation, kept, kept, kept, found)

    frame = frame_of(loop, settings, now)
    failed = [output for output in gathered.outputs if output.failed or output.keeps_its_place]
    batched = [output for output in gathered.outputs if output.query.options.batch]
    if_complete = batches.after_success(shown, batch)._replace(
        places=places.places_kept([*failed, *batch.unfinished], frame, loop, memory.places)
    )
    if_unhandled = shown._replace(
        places=places.places_kept([*failed, *batched], frame, loop, memory.places),
        cursor=_cursor_after(memory, gathered, batched),
    )
    counts = options.force or sending.counts_towards_parking(loop, observation, settings, now)
    changes = differences(memory, shown, watched.news) if loop.kind == "monitor" else item_differences(memory, shown)
    briefing = Briefing(
        frame,
        gathered.outputs,
        changes,
        stuck=describe_stuck(loop.stuck, steady_now),
        outcomes=_describe_outcomes(loop, now),
        interrupted=loop.interrupted,
        escalating=transitions.parks_after(loop, counts),
        parked=bool(loop.parked),
        reply_is_read=not options.render_only,
        failed_replies=loop.failed_replies,
        verify_failure=loop.verification.failure,
        answers=loop.answers,
        has_batch=bool(batch.taken),
    )
    if_failed = batches.after_failure(read, batch)
    return Plan(loop, ending, observation, if_failed, if_complete, if_unhandled, found, briefing, counts)


def frame_of(loop: Loop, settings: Settings, now: float) -> Frame:
    counters = loop.no_change, loop.no_push, settings.park_threshold
    return Frame(now, loop.cycle, loop.last_action, loop.last_dispatch, *counters)


def _compare(before: Memory, after: Memory, gathered: Gathered, has_news: bool, settings: Settings) -> Observation:
    """Say how the outputs differ from those of the last complete tick."""
    items = json.dumps(after.shown_items, sort_keys=True) if after.shown_items else ""
    # If no query names the cursor, a script has moved it, and we can only assume that it passed something.
    has_news = has_news or (_is_cursor_ahead(before, gathered) and not any(map(names_cursor, gathered.outputs)))
    is_rest_same = before.snapshot == after.snapshot and not has_news
    return Observation(
        digest(json.dumps(after.snapshot) + items),
        news=has_news,
        empty=snapshots.are_queues_empty(gathered.outputs),
        doubt=snapshots.doubt_about_queues(gathered.outputs),
        items_changed=before.shown_items != after.shown_items,
        only_arrivals=is_rest_same and have_only_arrived(before.shown_items, after.shown_items, settings.transient),
    )


def _stuck_items(loop: Loop, watched: snapshots.Watched, settings: Settings, now: float) -> tuple[StuckItem, ...]:
    """`now` is in the loop's steady time."""
    stuck = []
    for name, items in watched.items.items():
        if watched.snapshot[name] == snapshots.FAILED:  # then nothing new is known of its items
            stuck += [item for item in loop.stuck if item.query == name]
            continue
        for key, (since, _) in items.items():
            if has_passed(settings.stuck_after, since, now):
                stuck.append(StuckItem(name, key, since))
    return tuple(sorted(stuck, key=lambda item: (item.since, item.query, len(item.key), item.key)))


def _cursor_after(memory: Memory, gathered: Gathered, unfinished: Sequence[Output]) -> str:
    """The cursor stays where it was while a query that may use it has items left to list again."""
    is_named = any(map(names_cursor, gathered.outputs))
    is_needed = any(names_cursor(output) or not is_named for output in unfinished)
    return memory.cursor if is_needed else gathered.cursor


def _is_cursor_ahead(memory: Memory, gathered: Gathered) -> bool:
    """Whether the cursor has moved past something that the agent must see."""
    readers = [output for output in gathered.outputs if names_cursor(output)]
    passed_nothing = bool(readers) and all(snapshots.is_nothing(output.text) for output in readers)
    return gathered.cursor != memory.cursor and not passed_nothing


def _with_remarks(ending: Ending, gathered: Gathered) -> Ending:
    """No prompt shows what the other queries beside an empty queue said, so the log does."""
    if ending.result is not Result.EMPTY:
        return ending
    remarks = [ending.reason]
    for output in gathered.outputs:
        if output.status:
            remarks.append(f"exit status {output.status}")
        if output.stderr:
            remarks.append(f"stderr: {output.stderr[-300:]}")
    return ending._replace(reason="; ".join(remarks)[:1000])


def _describe_outcomes(loop: Loop, now: float) -> str:
    lines = []
    for at, outcome, doubt in loop.outcomes:
        lines.append(
            f"{rounded_age(now - at)} ago: {excerpt(outcome, _OUTCOME_SHOWN)}" + (f" ({doubt})" if doubt else "")
        )
    return "\n".join(lines)
