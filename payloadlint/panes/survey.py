"""Reports on all the panes, and keeps their history in the loop's state."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any

from payloadlint.errors import QueryError
from payloadlint.panes.multiplexers import Capture
from payloadlint.panes.screens import Patterns, ScreenReading, read_screen
from payloadlint.panes.watching import UNKNOWN, History, assess, choose_screen, updated_history
from payloadlint.store.base import Access
from payloadlint.store.opening import open_store
from payloadlint.system.context import enclosing_ticks

VANISHED = "the pane has vanished; it is gone from later reports"
Report = dict[str, str]


def survey(
    capture_all: Callable[[], list[Capture]],
    source: object,
    patterns: Patterns,
    idle_after: float,
    targets: Sequence[str],
) -> list[Report]:
    """Return a report for each pane. `source` identifies this set of panes in the stored history."""
    context = next(reversed(enclosing_ticks()), None)
    dry_run = any(tick.dry_run for tick in enclosing_ticks())
    loop_id, scope = context.loop if context else "", hashlib.sha256(json.dumps(source).encode()).hexdigest()[:16]
    seen = [(capture, read_screen(capture, patterns)) for capture in capture_all()]
    with (
        open_store(Access.READ if dry_run else Access.CREATE) as store,
        contextlib.nullcontext() if dry_run else store.transaction(loop_id),
    ):
        stored = store.panes(loop_id, scope)
        unmatched = set(targets).difference(*(capture.targets for capture, _ in seen))
        # Later on, a target with no panes is one whose panes have vanished.
        if unmatched and not stored:
            raise QueryError(f"no pane matches --target {min(unmatched)}; write SESSION, SESSION:WINDOW or a pane's id")
        loop = store.find(context.loop) if context else None
        # A skipped tick shows the agent nothing, so what it offered stays on offer.
        delivered = context is None or (loop is not None and loop.last_complete_cycle >= stored.get("cycle", 0))
        number = stored.get("number", 0) + 1
        tick = f"cycle {context.cycle}" if context else f"call {number}"
        reports, record = _advance(stored, seen, delivered, number, tick, idle_after, store.now())
        # A tick that has been overtaken must not write over its successor.
        if not dry_run and not (context and loop and loop.cycle > context.cycle):
            store.save_panes(loop_id, scope, record | {"number": number, "cycle": context.cycle if context else 0})
    return reports


def _advance(
    stored: dict[str, Any],
    seen: list[tuple[Capture, ScreenReading]],
    delivered: bool,
    number: int,
    tick: str,
    idle_after: float,
    now: float,
) -> tuple[list[Report], dict[str, Any]]:
    before = {pane: History(**fields) for pane, fields in stored.get("panes", {}).items()}
    offer = stored.get("offer")
    if delivered and offer and offer["pane"] in before:
        before[offer["pane"]] = before[offer["pane"]]._replace(
            shown_at=offer["at"], shown_turn=number, shown_summary=offer["summary"]
        )
    histories = {
        capture.id: updated_history(before.get(capture.id), capture, reading, now, tick) for capture, reading in seen
    }
    assessments = {
        capture.id: assess(histories[capture.id], capture, reading, now, tick, idle_after) for capture, reading in seen
    }
    chosen = choose_screen(
        histories, {capture.id: assessments[capture.id] for capture, _ in seen if capture.screen is not None}, now, tick
    )
    reports, offer = [], None
    for capture, reading in seen:
        reports.append({"id": capture.id, "name": capture.name, **assessments[capture.id]._asdict()})
        if capture.id == chosen:
            reports[-1]["screen"] = reading.text
            offer = {"pane": chosen, "at": now, "summary": reading.summary}
    gone = {**({} if delivered else stored.get("gone", {})), **{pane: history.name for pane, history in before.items()}}
    gone = {pane: name for pane, name in gone.items() if pane not in histories}
    reports += [{"id": pane, "name": name, "state": UNKNOWN, "evidence": VANISHED} for pane, name in gone.items()]
    return reports, {
        "panes": {pane: history._asdict() for pane, history in histories.items()},
        "offer": offer,
        "gone": gone,
    }


def as_json(reports: list[Report]) -> str:
    return json.dumps({"version": 1, "panes": reports}, ensure_ascii=False)


def as_text(reports: list[Report]) -> str:
    return "\n".join([*map(_summary, reports), *_screen_lines(reports)]) or "No panes."


def asides(reports: list[Report]) -> list[object]:
    """List the output that is no change: the rotating screen, and the single report of a vanished pane."""
    vanished = [report for report in reports if report["evidence"] == VANISHED]
    screens = [{"screen": report["screen"]} for report in reports if "screen" in report]
    return [*vanished, *screens, *map(_summary, vanished), *_screen_lines(reports)]


def _summary(report: Report) -> str:
    return f"{report['id']} {report['name']} {report['state']}: {report['evidence']}"


def _screen_lines(reports: list[Report]) -> list[str]:
    lines = []
    for report in reports:
        if "screen" in report:
            lines.append(f"The one full screen of this tick, {report['name']}:")
            lines += [f"  | {line}" for line in report["screen"].split("\n")]
    return lines
