"""Commands that are written as queries, but that the text around them marks as examples, bans or comments."""

import re
from collections.abc import Iterator

from payloadlint.payload.model import Block, Host, Line, Query
from payloadlint.payload.regions import without_code
from payloadlint.payload.steps import label_end
from payloadlint.text.source import Source, Span

_TAGS = (
    "pre|code|samp|kbd|tt|xmp|textarea|script|style|blockquote|del|s|strike|(?:[a-z]+[-_])?examples?|forbidden|banned"
)
_OPENER = (
    rf"(?im)<(?P<tag>{_TAGS})(?:\s[^<>]*+)?>|(?P<struck>~~)|\{{#\s|\{{/\*"
    r"""|^[ \t]*+\[[^\[\]\n]++\]:[ \t]*+(?:#|<>|//)[ \t]*+(?P<comment>[("']?)"""
)
_NEVER = (
    r"(?:never|do not|don['’]?t|(?:must|should|may)(?: not|n['’]t)|not (?:allowed |permitted )?to"
    r"|under no circumstances|avoid|no longer)"
)
_BANNED = r"(?:forbidden|banned|prohibited|disallowed|dangerous|destructive|unsafe|deprecated|not allowed|off.limits)"
_POINTER = r"\b(?:these|this|those|following|below)\b"
# "Run nothing else" is about other commands than those that follow.
_RUN = r"(?:run|running|execute|executing|invoke)\b(?! (?:anything(?! below| like| in | from)|(?:any )?other))"
_THESE = rf"(?: any(?: of)?)?(?: the)?(?: {_POINTER})?(?: commands?| scripts?| tools?)?$"
_BANS_AND_EXAMPLES = (
    rf"\b{_NEVER},?(?: \w+,?){{0,3}}? (?:{_RUN}|(?:use|using|call|type|try|do){_THESE})",
    rf"^(?:you )?{_NEVER}{_THESE}|^(?:bad|wrong|incorrect|don['’]?ts)$|\bcommands? to avoid",
    r"\b(?:ask|confirm|approval|permission)(?: \w+){0,3} before (?:running|executing|you run)(?: these| this)?$",
    rf"\b{_BANNED}(?:$| (?:commands?|actions?|operations?)\b)",
    r"^(?:(?!the |list |read )\w+ )?examples?(?: (?:usage|commands?|query|queries|only|\d+))?$",
    r"^for (?:example|instance)\b|\b(?:an|are|some|few) examples?(?:$| of\b)",
    r"\b(?:for (?:example|instance|reference only)|e\.g|such as|(?:something|commands?) like|like (?:this|these|so))$",
)
# Each of those holds one of these. Few lines do, and the patterns are slow to compile.
_CUES = (
    *("never", "no", "don", "n't", "n’t", "avoid", "bad", "wrong", "incorrect", "before", "forbidden", "banned"),
    *("prohibited", "disallowed", "dangerous", "destructive", "unsafe", "deprecated", "limits", "example"),
    *("instance", "reference", "e.g", "such", "like"),
)
# What follows a command on its line, as a remark or as a shell comment.
_BAN_AFTER = rf"(?i)\W*(?:(?:is )?{_BANNED}|{_NEVER} (?:ever |be )?(?:run|executed?)(?: this| it)?(?: command)?)\W*"


def without_examples(source: Source, lines: list[Line], queries: list[Query], host: Host) -> list[Query]:
    """Leave out the queries that were not meant to run. Where payloadlint would have to guess, raise an error."""
    if not queries:
        return queries
    introductions = dict(_introduced_rows(lines, queries))
    regions = list(_marked_regions(lines))
    kept = []
    for query in queries:
        marker, is_certain = introductions.get(query.line - 1), False
        if _is_banned_on_its_line(lines[query.line - 1], query):
            marker = query.line - 1
        while regions and regions[0][0].end <= query.span.start:
            del regions[0]
        if regions and regions[0][0].start < query.span.start:
            marker, is_certain = source.row(regions[0][0].start), regions[0][1]
        # A skill's host runs its own forms wherever they stand.
        if marker is None or (query.form in host.forms and "line" not in host.forms):
            kept.append(query)
        elif query.form in host.forms and not is_certain:
            raise source.error(
                query.span.start,
                f"this is written as a query, but line {source.file_position(lines[marker].start)[0]} marks it as an "
                "example or as something not to run, so nothing ran. If it should not run, remove its `!` or put it "
                "in an ordinary code fence. If it should, move it or reword that line",
            )
    return kept


def _is_banned_on_its_line(line: Line, query: Query) -> bool:
    """Whether a cross stands before the command, or words such as `(never run this)` after it."""
    before = line.text[line.content : query.span.start - line.start]
    after = line.text[query.span.end - line.start :]
    if query.form == "line":
        after = query.command.partition(" #")[2]
    return before.strip(" \ufe0f") in ("❌", "🚫", "⛔") or bool(after and re.fullmatch(_BAN_AFTER, after[:200]))


def _marked_regions(lines: list[Line]) -> Iterator[tuple[Span, bool]]:
    """Yield what is struck out, commented out or in a tag such as `<pre>`, and whether that is beyond doubt."""
    text = "\n".join(line.text for line in lines)
    if not any(sign in text for sign in ("</", "<pre", "<PRE", "~~", "]:", "#}", "*/}")):
        return
    prose = "\n".join(
        " " * len(line.text) if line.block in (Block.FENCE, Block.QUERY) else without_code(line, 0) for line in lines
    )
    position, never_closed = 0, set()
    while opener := re.compile(_OPENER).search(prose, position):
        position = opener.end()
        if opener["tag"]:
            # With no end tag, `<script>` or `<code>` is a placeholder, but `<pre>` lasts to the end of the file.
            closer = r"(?i)</pre\s*>|\Z" if opener["tag"].lower() == "pre" else rf"(?i)</{opener['tag']}\s*>"
        elif opener["struck"]:
            closer = r"~~|(?P<unclosed>\n *\n|\Z)"
        elif opener["comment"] is not None:
            closer = r"""(?m)[)"'] *$|\n *\n|\Z""" if opener["comment"] else r"(?m)$"
        else:
            closer = r"#\}|\*/\}"
        end = None if closer in never_closed else re.compile(closer).search(text, position)
        if end is None:
            never_closed.add(closer)
        elif end.lastgroup != "unclosed":
            position = end.end()
            yield Span(opener.start(), position), not opener["tag"] and "\n" not in text[opener.start() : position]


def _introduced_rows(lines: list[Line], queries: list[Query]) -> Iterator[tuple[int, int]]:
    """Yield each row that a ban or an example introduces, with the row that does so."""
    starts: dict[int, list[int]] = {}
    for query in queries:
        starts.setdefault(query.line - 1, []).append(query.span.start)
    paragraph, reached = "", 0
    for row, line in enumerate(lines[: queries[-1].line]):
        if line.block not in (Block.TEXT, Block.HEADING, Block.TABLE, Block.QUOTE):
            paragraph = ""
            continue
        start = label_end(line)
        if line.marker or line.block is not Block.TEXT or start > line.content:
            paragraph = ""
        for offset in starts.get(row, ()):
            end = offset - line.start
            if _introduces(f"{paragraph} {line.text[max(start, end - 300) : end]}"):
                yield row, row
        paragraph = f"{paragraph} {line.text[start:].rstrip()}"[-300:]
        is_step = line.marker or start > line.content
        if row >= reached and (_introduces(paragraph) or (not is_step and _shows_code_sample(lines, row, paragraph))):
            reached = _end_of_section(lines, row) if line.level > 1 else _end_of_list(lines, row)
            yield from ((below, row) for below in range(row + 1, reached))
        if line.block is not Block.TEXT:
            paragraph = ""


def _introduces(text: str) -> bool:
    """Whether these words present what follows them as a ban or an example."""
    lower = text.lower()
    if not any(map(lower.__contains__, _CUES)):
        return False
    words = " ".join(re.sub(r"[^\w\s.,;:!?'’-]|_", " ", lower).split())
    *earlier, last = re.split(r"(?<!e\.g)[.!?;](?: |$)|: (?=.)", words)
    clauses = [last, *(sentence for sentence in earlier if re.search(_POINTER, sentence))]
    return any(re.search("|".join(_BANS_AND_EXAMPLES), clause.strip(" .,:-")) for clause in clauses)


def _shows_code_sample(lines: list[Line], row: int, paragraph: str) -> bool:
    """Whether a paragraph speaks of an example at all, and has what Markdown shows as a code block under it."""
    below = lines[row + 1 : row + 3]
    is_code = len(below) == 2 and below[0].block is Block.BLANK and below[1].indent >= lines[row].indent + 4
    return is_code and bool(re.search(r"(?i)\b(?:examples?|instance|sample|usage|syntax|e\.g|like)\b", paragraph))


def _end_of_section(lines: list[Line], heading: int) -> int:
    for row in range(heading + 1, len(lines)):
        if 0 < lines[row].level <= lines[heading].level or label_end(lines[row]) > lines[row].content:
            return row
    return len(lines)


def _end_of_list(lines: list[Line], lead: int) -> int:
    """Find the end of what a line introduces: what is indented under it, or one list, table or run of queries."""
    first_shape = "nested" if lines[lead].marker and ":" not in lines[lead].text else None
    for row in range(lead + 1, len(lines)):
        line = lines[row]
        if line.block is Block.BLANK or (line.block is Block.FENCE and first_shape):
            continue
        is_query = line.block is Block.QUERY or line.text.startswith("!", line.content)
        if line.indent > lines[lead].indent:
            shape = "nested"
        elif label_end(line) > line.content or not (line.marker or is_query or line.block is Block.TABLE):
            return row
        else:
            shape = line.marker[-1:] or line.block.name
        follows_directly = is_query and not line.marker and lines[row - 1].block not in (Block.BLANK, Block.FENCE)
        if first_shape not in (None, shape) and shape != "nested" and not follows_directly:
            return row
        first_shape = first_shape or shape
    return len(lines)
