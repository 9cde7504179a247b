"""The frame, and the queries that a payload opens with."""

import re
from collections import Counter
from itertools import islice

from payloadlint.lint.problems import quoted
from payloadlint.lint.rules import live_query_first
from payloadlint.payload.frame import placeholder_for
from payloadlint.payload.model import BASIC_FIELDS, FIELDS, MONITOR_FIELDS, Block, Payload
from payloadlint.payload.steps import label_end
from payloadlint.reads.files import Rank
from payloadlint.reads.named import named_reads, unknown_scripts
from payloadlint.reads.subjects import Read
from payloadlint.reads.vetting import answering_statuses, runs_tests
from payloadlint.rewrite.draft import Draft, Note, Remark
from payloadlint.text.splice import insertion, replacement

_MOST_OWN_READS = 6
_KEPT_FOR_THE_REST = 48_000  # bytes: the short queries, and what a monitor is told
_MOST_OF_A_KIND = 3


def add_frame(draft: Draft, is_a_monitor: bool) -> None:
    """Under the title. The fix of `missing-frame` completes a frame of the author's own, in that frame's style."""
    payload = draft.payload
    if not payload.has_frame:
        fields = "".join(f"- {name}: {placeholder_for(name)}\n" for name in (FIELDS if is_a_monitor else BASIC_FIELDS))
        top = _top(payload)
        _put(draft, top, "\n" * (top > payload.body_start) + f"Tick frame:\n{fields}")
        draft.note(Remark.ADDED, "the frame")
    elif is_a_monitor and payload.kind != "monitor":
        line, name = payload.lines[payload.frame[-1].row], MONITOR_FIELDS[0]
        entry = f"| {name} | {placeholder_for(name)} |" if "|" in line.text else f"- {name}: {placeholder_for(name)}"
        draft.edit([insertion(line.end, f"\n{entry}")])


def _put(draft: Draft, offset: int, block: str) -> None:
    """Add lines, with one blank line between them and whatever follows."""
    rest = draft.text[offset:].lstrip("\n")
    draft.edit([replacement(offset, len(draft.text) - len(rest), block + "\n" * bool(rest))])


def _top(payload: Payload) -> int:
    row = next((row for row, line in enumerate(payload.lines) if line.block is not Block.BLANK), 0)
    line = payload.lines[row]
    is_a_title = line.level == 1 and line.text.startswith("#") and label_end(line) == line.content
    is_whole = not any(span.start < line.end < span.end for span in payload.comments)
    return line.end + 1 if is_a_title and is_whole else payload.body_start


def add_queries(draft: Draft, called_for: list[Read]) -> None:
    """`called_for` are placed in the original. The prompt's own reads join them if it does not yet open live."""
    reads = _collapsed(called_for)
    if draft.analysis.opening.fault:
        reads = [*_own_reads(draft, has_others=bool(reads or draft.payload.queries)), *reads]
    chosen: dict[str, Read | None] = {_subject(query.command): None for query in draft.payload.queries}
    for read in reads:
        chosen.setdefault(_subject(read.command), read)
    if reads := sorted(filter(None, chosen.values()), key=lambda read: not read.dependable):
        draft.notes += [Note(Remark.ADDED, f"the query {quoted(read.command)}", read.offset) for read in reads]
        room = _room_for_each(draft.payload, reads)
        _put_first(draft, "".join(f"{_written(read, room)}\n" for read in reads))
    elif draft.analysis.opening.query:
        _move_up(draft)


def note_if_blind(draft: Draft) -> None:
    if draft.analysis.opening.fault == "missing":
        suppression = "`<!-- payloadlint: ignore-file live-query-first long-payload -->`"
        advice = f"write one, or, if only the agent's own tools can do its reading, add {suppression}"
        draft.note(Remark.UNDECIDED, f"nothing here could be made a query; {advice}")


def _own_reads(draft: Draft, has_others: bool) -> list[Read]:
    for script in islice(unknown_scripts(draft.analysis), _MOST_OWN_READS):
        reason = "is left to the agent; make it a query if it only reads"
        draft.note(Remark.UNDECIDED, f"{quoted(script.command)} {reason}", script.offset)
    reads = [named.read for named in named_reads(draft.analysis) if named.rank < Rank.MENTIONED or not has_others]
    for read in reads[_MOST_OWN_READS:]:
        draft.note(
            Remark.UNDECIDED, f"{quoted(read.command)} is left to the agent, to keep the prompt short", read.offset
        )
    return [read._replace(offset=draft.original(read.offset)) for read in reads[:_MOST_OWN_READS]]


def _put_first(draft: Draft, queries: str) -> None:
    """Under the frame if that is at the top, and otherwise above everything."""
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
    for problem in live_query_first.check(draft.analysis):
        if problem.fix:
            draft.note(Remark.ADDED, f"{draft.analysis.quote(problem.span)} is moved to the top", problem.span.start)
            draft.edit(problem.fix.edits)


def _subject(command: str) -> str:
    """Two `gh pr list`s ask about the same thing, whatever their flags."""
    if runs_tests(command):
        return "tests"
    forge = re.match(r"(?:gh|glab) \w+ (?:list|view \d+)|git (?:status|log)|payloadlint panes|df ", command)
    return forge[0] if forge and "\n" not in command else command


def _collapsed(reads: list[Read]) -> list[Read]:
    """One list in place of a view of each of many things."""
    kinds = Counter(several for _, several in {(read.command, read.several) for read in reads})
    return [
        read._replace(command=read.several) if read.several and kinds[read.several] > _MOST_OF_A_KIND else read
        for read in sorted(reads, key=lambda read: read.offset)
    ]


def _room_for_each(payload: Payload, reads: list[Read]) -> int | None:
    """The `max-bytes` that keeps the whole prompt within its limit, if the usual one might not."""
    spare = payload.settings.max_prompt_bytes - len(payload.source.text.encode()) - _KEPT_FOR_THE_REST
    share = spare // max(1, sum(not read.dependable for read in reads))
    return max(share // 1000 * 1000, 1000) if share < payload.settings.max_bytes else None


def _written(read: Read, room: int | None) -> str:
    """Unless it is dependable, its failure or its length is shown to the agent, as when the agent ran it."""
    if read.dependable:
        return f"!{read.command}"
    options = ["optional"]
    if statuses := answering_statuses(read.command):
        options.append(f"ok={statuses}")
    if runs_tests(read.command):
        options.append("timeout=10m")
    options.append("truncate=tail" if runs_tests(read.command) or read.command.startswith("tail ") else "truncate=head")
    if room:
        options.append(f"max-bytes={room}")
    marker = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", read.command))])
    return f"{marker}! {' '.join(options)}\n{read.command}\n{marker}"
