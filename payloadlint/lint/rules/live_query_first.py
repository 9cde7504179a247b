"""The payload must read live state before it reasons."""

import os
import re
from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.first_read import MOST_PROSE_LINES, Opening
from payloadlint.lint.problems import Fix, Problem, quoted
from payloadlint.lint.suggestions import queries_for, written_for
from payloadlint.payload.model import Block, Line, Payload, Query
from payloadlint.payload.query_forms import starts_command
from payloadlint.payload.steps import label_end
from payloadlint.reads.subjects import Suggestion
from payloadlint.shell.effects import Effect, answering_statuses, effect
from payloadlint.text.source import Span
from payloadlint.text.splice import Edit, insertion

_OPENING = 6000  # characters in which help looks for a read to suggest


def check(analysis: Analysis) -> Iterator[Problem]:
    payload, opening = analysis.payload, analysis.opening
    if opening.fault is None:
        return
    if opening.query is None:
        own_read = None if opening.absent else _first_own_read(analysis)
        message, advice = _why_none(analysis, own_read)
        fix = _promote_backticks(analysis, own_read) if own_read else None
        yield Problem(opening.severity, analysis.first_words(opening.rows.start), message, advice, fix)
        return
    if opening.fault == "writes":
        message = f"the first query, {quoted(opening.query.command)}, changes something, so it is no read"
        yield Problem(opening.severity, opening.query.span, message, "start with a query that only reads")
        return
    where = "the first step" if payload.steps else "the payload"
    reason = {
        "later-step": "comes after the first step",
        "prose": f"comes after more than {MOST_PROSE_LINES} lines of prose",
        "decision": f"comes after the decision {analysis.quote(opening.decision or opening.query.span)}",
    }[opening.fault]
    yield Problem(
        opening.severity,
        opening.query.span,
        f"the first live query, {quoted(opening.query.command)}, {reason}",
        f"move it to the top of {where}, so that the agent reads before it reasons",
        _move_up(payload, opening, opening.query),
    )


def _why_none(analysis: Analysis, own_read: Suggestion | None) -> tuple[str, str]:
    """The message and the help for a payload that has no live query."""
    payload, opening = analysis.payload, analysis.opening
    if opening.absent:
        message = f"`payloadlint render {opening.absent}` names a file that does not exist"
        return message, "correct the path, which starts from the project's root"
    if payload.host.forms and (misplaced := _misplaced_query(payload)):
        return misplaced
    advice = _opening_advice(analysis, own_read)
    if constant := next(iter(payload.running()), None):
        return f"no live query: {quoted(constant.command)} only reads the clock or prints constants", advice
    if payload.host.is_foreign:
        return "the first step does not tell the agent to run a command or read a source", advice
    if payload.fences:
        number = _line_number(payload, payload.fences[0].start)
        message = f"no live query: the ordinary code fence on line {number} is only shown, never run"
        return message, f"open that fence with ```! if it only reads, or {advice}"
    return "no live query stands in or before the first step", advice


def _misplaced_query(payload: Payload) -> tuple[str, str] | None:
    if payload.wrapper and _holds_a_payload(payload, payload.wrapper):
        first, last = (_line_number(payload, row) for row in (payload.wrapper[0], payload.wrapper[-1]))
        message = f"no live query: the payload is inside the code fence on line {first}, where nothing runs"
        return message, f"drop that fence: delete lines {first} and {last}"
    for row, line in enumerate(payload.lines):
        if line.block in (Block.FENCE, Block.QUOTE) and _looks_like_a_query(line):
            message = f"no live query: the one on line {_line_number(payload, row)} is inside {{}}, where it never runs"
            if line.block is Block.QUOTE:
                return message.format("a block quote"), "take it out of the quote, with a blank line between them"
            advice = "take it out of the fence, or open the fence with ```! and drop the ! from its lines"
            return message.format("an ordinary code fence"), advice
    return None


def _line_number(payload: Payload, row: int) -> int:
    return payload.source.file_position(payload.lines[row].start)[0]


def _looks_like_a_query(line: Line) -> bool:
    text = line.text.lstrip(" \t>-")
    return starts_command(text, 0) or " !`" in f" {text}"


def _holds_a_payload(payload: Payload, rows: range) -> bool:
    return any(
        "last-action-timestamp" in line.text or _looks_like_a_query(line)
        for line in payload.lines[rows.start : rows.stop]
    )


def _move_up(payload: Payload, opening: Opening, query: Query) -> Fix | None:
    first, last = payload.lines[query.line - 1], payload.lines[payload.source.row(query.span.end)]
    commented = payload.source.text[query.span.end : last.end].strip()
    if query.form not in ("line", "fence") or commented or effect(query.command) is Effect.WRITES:
        return None
    moved = payload.text_at(query.span)
    if query.form == "fence":
        moved = re.sub(rf"(?m)^[ \t]{{0,{query.span.start - first.start}}}", "", moved)
    return Fix((_placed_first(payload, opening, moved), Edit(_vacated(payload, query), "")), safe=False)


def _vacated(payload: Payload, query: Query) -> Span:
    """The query's lines, and its whole step if that holds nothing else but a label."""
    lines, own = payload.lines, range(query.line - 1, payload.source.row(query.span.end) + 1)
    step = next((range(*step) for step in payload.steps[1:] if step.row <= own.start < step.end_row), own)
    label = lines[step.start]
    words = label.text[label_end(label) :].strip("*_ ") if step.start not in own else ""
    others = (row for row in step[1:] if row not in own and payload.source.lines[row].strip())
    if step is not own and not words and not any(others):
        return Span(label.start, min(lines[step[-1]].end + 1, len(payload.source.text)))
    first = lines[own.start]
    keeps_label = label_end(first) > first.content or first.marker[:1].isdigit()
    return query.span if keeps_label else Span(first.start - 1, lines[own[-1]].end)


def _placed_first(payload: Payload, opening: Opening, query: str) -> Edit:
    """Put a query under the first step's label or the frame, or above it if that is too late or splits a sentence."""
    lines = payload.lines
    anchors = [opening.rows.start] if payload.steps else [f.row for f in payload.frame if f.row < opening.deadline]
    if anchors:
        anchor, below = lines[anchors[-1] : anchors[-1] + 2]
        decided = opening.decision is not None and opening.decision.start < anchor.end
        if not (decided or below.block is Block.MARKUP or below.text.strip()[:1].islower()):
            return insertion(anchor.end, f"\n{query}")
    return insertion(lines[opening.rows.start].start if payload.steps else payload.body_start, f"{query}\n\n")


def _opening_advice(analysis: Analysis, own_read: Suggestion | None) -> str:
    """How to open with a read: the prompt's own, or one for what it claims."""
    payload = analysis.payload
    claims = (claim for claim in analysis.claims if claim.sure and claim.span.start < _OPENING)
    first = own_read or next((query for claim in claims for query in queries_for(claim, payload)), None)
    if first:
        return f"start the first step with: {written_for(payload.host, first.command)}"
    if not payload.host.forms:
        return "start by telling the agent what to read or run to learn how things stand"
    form = written_for(payload.host, "COMMAND")
    return f"start with a command that reads what the prompt acts on, in the form {form}"


def _first_own_read(analysis: Analysis) -> Suggestion | None:
    """The first read that the prompt orders, if it would work as a query on one line with no options."""
    from payloadlint.reads.lifting import Lifter

    payload = analysis.payload
    lifter = Lifter(payload, [passage for passage in analysis.passages if passage.line.start < _OPENING])
    first = next(lifter.ordered(), None)
    if first is None or first.offset > _OPENING or re.search("[`\n]", first.command):
        return None
    if lifter.obstacle(first):
        return None
    is_there = first.path is None or os.path.exists(os.path.join(payload.cwd, os.path.expanduser(first.path)))
    return first if is_there and not answering_statuses(first.command) else None


def _promote_backticks(analysis: Analysis, read: Suggestion) -> Fix | None:
    """Put a `!` before a read that is a command in backticks, if it would then be in time."""
    payload, opening = analysis.payload, analysis.opening
    text, start = payload.source.text, read.offset
    too_late = min(payload.lines[opening.deadline].end, opening.decision.start if opening.decision else len(text))
    is_in_time = payload.source.row(start) in opening.rows and start < too_late
    stands_alone = text.startswith(f"`{read.command}`", start) and not text[start - 1 : start].strip()
    if "inline" in payload.host.forms and is_in_time and stands_alone:
        return Fix((insertion(start, "!"),), safe=False)
    return None
