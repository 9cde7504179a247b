"""The payload must read live state before it reasons."""

import re
from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Fix, Problem, quoted
from payloadlint.lint.suggestions import opening_advice
from payloadlint.payload.model import Block, Line, Payload, Query
from payloadlint.payload.queries import starts_command
from payloadlint.payload.steps import label_end
from payloadlint.reads.opening import MOST_PROSE_LINES, Opening
from payloadlint.shell.calls import calls_in
from payloadlint.shell.meaning import mutation
from payloadlint.text.source import Span
from payloadlint.text.splice import Edit, insertion


def check(analysis: Analysis) -> Iterator[Problem]:
    payload, opening = analysis.payload, analysis.opening
    if opening.fault is None:
        return
    if opening.query is None:
        message, advice = _why_none(analysis)
        fix = None if opening.absent else _promote_backticks(analysis)
        yield Problem(opening.severity, analysis.first_words(opening.rows.start), message, advice, fix)
        return
    where = "the first step" if payload.steps else "the payload"
    reason = {
        "later-step": "comes after the first step",
        "prose": f"comes after more than {MOST_PROSE_LINES} lines of prose",
        "decision": f"comes after the decision {analysis.quote(opening.decision or opening.query.span)}",
    }[opening.fault]
    yield Problem(
        "error",
        opening.query.span,
        f"the first live query, {quoted(opening.query.command)}, {reason}",
        f"move it to the top of {where}, so that the agent reads before it reasons",
        _move_up(payload, opening, opening.query),
    )


def _why_none(analysis: Analysis) -> tuple[str, str]:
    payload, opening = analysis.payload, analysis.opening
    if opening.absent:
        message = f"`payloadlint render {opening.absent}` names a file that does not exist"
        return message, "correct the path, which starts from the project's root"
    if opening.late_read is not None:
        number = _line_number(payload, opening.late_read)
        message = f"the agent is first told to read on line {number}, too late to guide what comes before"
        return message, "move that read to the top, so that the agent reads before it acts"
    if payload.host.forms and (misplaced := _misplaced_query(payload)):
        return misplaced
    advice = opening_advice(analysis)
    if constant := next(iter(payload.running()), None):
        return f"no live query: {quoted(constant.command)} only reads the clock or prints constants", advice
    if payload.host.name != "payloadlint":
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


def _only_reads(command: str) -> bool:
    return not any(mutation(call) or call.stage.writes for call in calls_in(command))


def _move_up(payload: Payload, opening: Opening, query: Query) -> Fix | None:
    first, last = payload.lines[query.line - 1], payload.lines[payload.source.row(query.span.end)]
    commented = payload.source.text[query.span.end : last.end].strip()
    if query.form not in ("line", "fence") or commented or not _only_reads(query.command):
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
    """Under the first step's label or the frame; above, if that would be too late or would split a sentence."""
    lines = payload.lines
    anchors = [opening.rows.start] if payload.steps else [f.row for f in payload.frame if f.row < opening.deadline]
    if anchors:
        anchor, below = lines[anchors[-1] : anchors[-1] + 2]
        decided = opening.decision is not None and opening.decision.start < anchor.end
        if not (decided or below.block is Block.MARKUP or below.text.strip()[:1].islower()):
            return insertion(anchor.end, f"\n{query}")
    return insertion(lines[opening.rows.start].start if payload.steps else payload.body_start, f"{query}\n\n")


def _promote_backticks(analysis: Analysis) -> Fix | None:
    payload, opening = analysis.payload, analysis.opening
    if "inline" not in payload.host.forms:
        return None
    too_late = min(payload.lines[opening.deadline].end, opening.decision.start if opening.decision else 2**31)
    for passage, sentence in analysis.sentences_with("code"):
        if passage.row in opening.rows and not sentence.conditional and "sample" not in sentence.tags:
            for token in sentence.affirmed():
                after_space = not payload.source.text[token.start - 1 : token.start].strip()
                if token.any("code") and token.start < too_late and after_space and _is_a_read(token.raw.strip("`")):
                    return Fix((insertion(token.start, "!"),), safe=False)
    return None


def _is_a_read(command: str) -> bool:
    from payloadlint.reads.vetting import answering_statuses, is_plain_read

    return " " in command and "\n" not in command and is_plain_read(command) and not answering_statuses(command)
