"""The frame, and the queries that a payload opens with."""

import re
from itertools import islice

from payloadlint.lint.problems import quoted
from payloadlint.lint.rules import live_query_first
from payloadlint.payload.frame import placeholder_for
from payloadlint.payload.model import BASIC_FIELDS, FIELDS, MONITOR_FIELDS, Block, Payload
from payloadlint.payload.steps import label_end
from payloadlint.reads.lifting import Lifter
from payloadlint.reads.subjects import Suggestion
from payloadlint.rewrite.draft import Draft, Remark, ReportEntry
from payloadlint.shell.effects import answering_statuses
from payloadlint.text.fencing import fenced
from payloadlint.text.splice import insertion, replacement

_MOST_OWN_READS = 6
_MOST_JUDGED = 200
_MOST_LISTED = 12  # of the reads that are left to the agent
_KEPT_FOR_THE_REST = 48_000  # bytes: the short queries, and what a monitor is told


def add_frame(draft: Draft, is_a_monitor: bool) -> None:
    """Put a frame under the title. One of the author's own is completed later, by the fix of `missing-frame`."""
    payload = draft.payload
    if not payload.has_frame:
        fields = "".join(f"- {name}: {placeholder_for(name)}\n" for name in (FIELDS if is_a_monitor else BASIC_FIELDS))
        top = _top(payload)
        gap = "\n" if top > payload.body_start else ""
        _put(draft, top, f"{gap}Tick frame:\n{fields}")
        draft.note(Remark.ADDED, "the frame")
    elif is_a_monitor and payload.kind != "monitor":
        line, name = payload.lines[payload.frame[-1].row], MONITOR_FIELDS[0]
        entry = f"| {name} | {placeholder_for(name)} |" if "|" in line.text else f"- {name}: {placeholder_for(name)}"
        draft.edit([insertion(line.end, f"\n{entry}")])


def _put(draft: Draft, offset: int, block: str) -> None:
    """Add lines, with one blank line between them and whatever follows."""
    rest = draft.text[offset:].lstrip("\n")
    draft.edit([replacement(offset, len(draft.text) - len(rest), f"{block}\n" if rest else block)])


def _top(payload: Payload) -> int:
    """The offset just under the prompt's title, or else at the start of its body."""
    row = next((row for row, line in enumerate(payload.lines) if line.block is not Block.BLANK), 0)
    line = payload.lines[row]
    is_a_title = line.level == 1 and line.text.startswith("#") and label_end(line) == line.content
    is_whole = not any(span.start < line.end < span.end for span in payload.comments)
    return line.end + 1 if is_a_title and is_whole else payload.body_start


def add_queries(draft: Draft, wanted: list[Suggestion]) -> None:
    """Add these queries, whose offsets are in the original, and the prompt's own reads if it does not yet open live."""
    if draft.analysis.opening.fault:
        wanted = [*_own_reads(draft, has_others=bool(wanted or draft.payload.queries)), *wanted]
    asked = {_subject(query.command) for query in draft.payload.queries}
    queries = []
    for query in wanted:
        if _subject(query.command) not in asked:
            asked.add(_subject(query.command))
            queries.append(query)
    if queries:
        queries.sort(key=lambda query: not query.dependable)
        draft.notes += [
            ReportEntry(Remark.ADDED, f"the query {quoted(query.command)}", query.offset) for query in queries
        ]
        room = _room_for_each(draft.payload, queries)
        _put_first(draft, "".join(f"{_written(query, room)}\n" for query in queries))
    elif draft.analysis.opening.query:
        _move_up(draft)


def note_if_blind(draft: Draft) -> None:
    if draft.analysis.opening.fault == "missing":
        suppression = "`<!-- payloadlint: ignore-file live-query-first long-payload -->`"
        advice = f"write one, or, if only the agent's own tools can do its reading, add {suppression}"
        draft.note(Remark.UNDECIDED, f"nothing here could be made a query; {advice}")


def _own_reads(draft: Draft, has_others: bool) -> list[Suggestion]:
    """The prompt's reads that may become queries. Those that may not are listed, each with the reason."""
    lifter = Lifter(draft.payload, draft.analysis.passages)
    lifted: dict[str, Suggestion] = {}
    left: dict[str, tuple[str, int]] = {}
    for read in islice(lifter.ordered(), _MOST_JUDGED):
        if read.command in lifted:
            continue
        obstacle = lifter.obstacle(read)
        if obstacle is None and len(lifted) < _MOST_OWN_READS:
            lifted[read.command] = read
        else:
            left.setdefault(
                read.command, (obstacle or f"the payload opens with {_MOST_OWN_READS} already", read.offset)
            )
    if not (lifted or left or has_others):
        for read in islice(lifter.mentioned(), _MOST_JUDGED):
            if len(lifted) < _MOST_OWN_READS and not lifter.obstacle(read):
                lifted.setdefault(read.command, read)
    for command, (reason, offset) in list(left.items())[:_MOST_LISTED]:
        if command not in lifted:
            draft.note(Remark.UNDECIDED, f"{quoted(command)} is left to the agent, since {reason}", offset)
    return [read._replace(offset=draft.original(read.offset)) for read in lifted.values()]


def _put_first(draft: Draft, queries: str) -> None:
    """Put queries under the frame if that is at the top, and otherwise above everything."""
    payload, top = draft.payload, _top(draft.payload)
    row = payload.frame[0].row
    above = [line for line in payload.lines[payload.source.row(top) : row] if line.block is not Block.BLANK]
    if len([line for line in above if line.block is not Block.TABLE]) > 1:
        _put(draft, top, queries)
        return
    while payload.lines[row].block in (Block.FRAME, Block.TABLE):
        row += 1
    _put(draft, payload.lines[row].start, f"\n{queries}")


def _move_up(draft: Draft) -> None:
    """Move a late query to the top, if it is the first that runs anyway."""
    for problem in live_query_first.check(draft.analysis):
        if problem.fix and problem.span == draft.payload.queries[0].span:
            draft.note(Remark.ADDED, f"{draft.analysis.quote(problem.span)} is moved to the top", problem.span.start)
            draft.edit(problem.fix.edits)


def _subject(command: str) -> str:
    """What a command asks about. Two `git status` commands ask the same, whatever their flags."""
    asking = re.match(r"(?:gh|glab) \w+ (?:list|view \d+)|git (?:status|log)|payloadlint panes|df ", command)
    if asking is None or "\n" in command:
        return command
    repository = re.search(r" (?:-R|--repo) (\S+)", command)
    return f"{asking[0]} {repository[1]}" if repository and "view" in asking[0] else asking[0]


def _room_for_each(payload: Payload, queries: list[Suggestion]) -> int | None:
    """The `max-bytes` that keeps the whole prompt within its limit, if the usual one might not."""
    spare = payload.settings.max_prompt_bytes - len(payload.source.text.encode()) - _KEPT_FOR_THE_REST
    share = spare // max(1, sum(not query.dependable for query in queries))
    return max(share // 1000 * 1000, 1000) if share < payload.settings.max_bytes else None


def _written(query: Suggestion, room: int | None) -> str:
    """A query as Markdown. Unless it is dependable, the agent is told of its failure, and then reads for itself."""
    if query.dependable:
        return f"!{query.command}"
    options = ["optional"]
    if statuses := answering_statuses(query.command):
        options.append(f"ok={statuses}")
    if room:
        options.append(f"max-bytes={room}")
    return fenced(query.command, f"! {' '.join(options)}")
