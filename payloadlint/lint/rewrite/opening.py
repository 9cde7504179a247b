"""The frame, and the queries that a payload opens with."""

import re
from collections import Counter

from payloadlint.lint.problems import quoted
from payloadlint.lint.reads.named import commands_left_to_the_agent, named_reads
from payloadlint.lint.reads.subjects import Read
from payloadlint.lint.reads.vetting import answering_statuses, runs_tests
from payloadlint.lint.rewrite.draft import Draft, Note, Remark
from payloadlint.payload.frame import placeholder_for
from payloadlint.payload.model import BASIC_FIELDS, Block, Payload
from payloadlint.payload.steps import label_end
from payloadlint.shell.meaning import is_live
from payloadlint.text.splice import insertion, replacement

_MOST_QUERIES = 6
_MOST_OF_A_KIND = 3


def add_frame(draft: Draft) -> None:
    """Under the title. A frame that is only incomplete is left to the fix of `missing-frame`."""
    if draft.payload.frame:
        return
    fields = "".join(f"- {name}: {placeholder_for(name)}\n" for name in BASIC_FIELDS)
    top = _top(draft.payload)
    gap = len(draft.text[top:]) - len(draft.text[top:].lstrip("\n"))
    draft.edit([replacement(top, top + gap, "\n" * (top > draft.payload.body_start) + f"Tick frame:\n{fields}\n")])
    draft.note(Remark.ADDED, "the frame")


def _top(payload: Payload) -> int:
    row = next((row for row, line in enumerate(payload.lines) if line.block is not Block.BLANK), 0)
    line = payload.lines[row]
    is_a_title = line.level == 1 and line.text.startswith("#") and label_end(line) == line.content
    is_whole = not any(span.start < line.end < span.end for span in payload.comments)
    return line.end + 1 if is_a_title and is_whole else payload.body_start


def add_queries(draft: Draft, called_for: list[Read]) -> None:
    """`called_for` have offsets in the original. The prompt's own reads join them if it does not yet open live."""
    payload = draft.payload
    reads = _collapsed(called_for)
    if draft.analysis.opening.fault:
        # A query that stands too late stays where its prose expects it, so it is asked at the top as well.
        late = [Read(query.command, query.span.start) for query in payload.queries if is_live(query.command)]
        named = [named.read for named in named_reads(draft.analysis)] if not late else []
        reads = [*(read._replace(offset=draft.original(read.offset)) for read in named), *reads]
        for command, offset in commands_left_to_the_agent(draft.analysis)[:3]:
            reason = "is left to the agent; make it a query if it only reads"
            draft.note(Remark.UNDECIDED, f"{quoted(command)} {reason}", offset)
    present = {_subject(query.command) for query in payload.queries}
    chosen: dict[str, Read] = {}
    for read in reads:
        if _subject(read.command) not in present:
            chosen.setdefault(_subject(read.command), read)
    reads = list(chosen.values())
    for read in reads[_MOST_QUERIES:]:
        draft.notes.append(
            Note(Remark.UNDECIDED, f"{quoted(read.command)} is left out, to keep the prompt short", read.offset)
        )
    if reads := reads[:_MOST_QUERIES]:
        draft.notes += [Note(Remark.ADDED, f"the query {quoted(read.command)}", read.offset) for read in reads]
        put_first(draft, "\n".join(_written(payload, read, len(reads)) for read in reads))


def put_first(draft: Draft, queries: str) -> None:
    """Under the frame if that is at the top, and otherwise above everything."""
    payload = draft.payload
    row = payload.source.row(_top(payload))
    opening = [line for line in payload.lines[row:] if line.block is not Block.BLANK][: len(payload.frame) + 3]
    end = payload.lines[payload.frame[-1].row].end if payload.frame else 0
    if any(line.end == end for line in opening) and not any(
        step.row < payload.frame[0].row for step in payload.steps[1:]
    ):
        gap = len(draft.text[end:]) - len(draft.text[end:].lstrip("\n"))
        after = "\n" if end + gap == len(draft.text) else "\n\n"
        draft.edit([replacement(end, end + gap, f"\n\n{queries}{after}")])
    else:
        draft.edit([insertion(_top(payload), f"{queries}\n\n")])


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


def _written(payload: Payload, read: Read, count: int) -> str:
    """Unless it is dependable, its failure or its length is shown to the agent, as when the agent ran it."""
    if read.dependable:
        return f"!{read.command}"
    options = ["optional"]
    if statuses := answering_statuses(read.command):
        options.append(f"ok={statuses}")
    if runs_tests(read.command):
        options.append("timeout=10m")
    options.append("truncate=tail" if runs_tests(read.command) or read.command.startswith("tail ") else "truncate=head")
    share = (payload.settings.max_prompt_bytes - len(payload.source.text.encode())) // (count + 1) // 1000 * 1000
    if share < payload.settings.max_bytes:
        options.append(f"max-bytes={max(share, 1000)}")
    marker = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", read.command))])
    return f"{marker}! {' '.join(options)}\n{read.command}\n{marker}"
