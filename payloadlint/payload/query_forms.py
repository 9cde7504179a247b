"""Finds the queries in a text, and reads the options of a query fence."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from payloadlint.config.settings import one_of, positive_number, time_limit, whole_number
from payloadlint.errors import unknown_name
from payloadlint.payload.model import Block, Host, Line, Options, Query
from payloadlint.payload.regions import Fence, code_spans
from payloadlint.payload.steps import label_end
from payloadlint.text.source import Source, Span

_COMMAND_START = re.compile(
    r"""!(?:
        [A-Za-z_]\w*+=                                                  # an assignment
      | [A-Za-z_][\w-]*+[ ]?\(\)[ ]?[{(]                                 # a function
      | (?:[a-z_][\w+-]*+(?:\.[\w+-]++)*+|\d[a-z]\w*+|Rscript)(?=[\s;|&<>]|$)  # a program
      | (?:[\w.~+-]*+/)++[\w.+-]++(?=[\s;|&<>]|$)                       # a path to one
      | "?\$[{(A-Za-z_] | ["']?[~.]?/[\w ./-]++["'] | <[\w-]++>[/ ]     # a variable, quoted path or placeholder
      | \(\(?[ a-z] | \{[ ] | \[\[?[ ](?!.*\]\() | \.[ ] | :(?=\s*$)       # a compound command
    )""",
    re.VERBOSE,
)
_EMPHASIS = {"important", "note", "warning", "caution", "attention", "danger", "urgent", "todo", "never", "always"}
_EMPHASIS |= {"do", "dont", "please", "remember", "critical", "tip", "info", "default"}
_CONDITIONS = {"if", "when", "whether", "unless", "until", "once"}
_TELLS_OF_OUTPUT = r"""[^"'#|]{1,200} (?:shows|reports|says|returns|prints|lists|fails|succeeds)[ .,]"""
# An option, a pipe or a substitution, in a line that does not end as a sentence does.
_NEAR_QUERY = r"!(?![!=`\[]|\w+:)(?!.*[a-z)][.,:!?]\s*$)[^`]{0,200}?(?: --?[A-Za-z]| \| |\$\(| && |[<>] ?/|; ?\})"


def starts_command(text: str, position: int) -> bool:
    """Whether `!` at this position opens a command, not an image, a glob or a shout."""
    found = _COMMAND_START.match(text, position)
    return found is not None and found[0][1:] not in _EMPHASIS


def find_queries(source: Source, lines: list[Line], fences: list[Fence]) -> list[Query]:
    queries = [_fence_query(source, lines, fence) for fence in fences if is_query_fence(lines, fence)]
    for paragraph in _paragraphs(lines):
        if any("!" in lines[row].text for row in paragraph):
            queries += _paragraph_queries(source, lines, paragraph)
    return sorted(queries, key=lambda query: query.span)


def is_query_fence(lines: list[Line], fence: Fence) -> bool:
    opener = lines[fence.rows.start]
    return fence.info.startswith("!") and opener.text[opener.content] == "`"


def _paragraphs(lines: list[Line]) -> Iterator[list[int]]:
    worded = (Block.TEXT, Block.HEADING, Block.TABLE)
    for is_worded, rows in groupby(range(len(lines)), lambda row: lines[row].block in worded):
        if is_worded:
            yield list(rows)


def _paragraph_queries(source: Source, lines: list[Line], rows: list[int]) -> Iterator[Query]:
    open_span = 0  # the marker length of a code span that runs on from the line above
    for row in rows:
        line = lines[row]
        if line.block is Block.QUERY:
            continue
        position = label_end(line)
        if open_span:
            closer = _closer(line.text, open_span)
            if closer is None:
                continue
            position, open_span = closer, 0
        elif line.block is not Block.TABLE and starts_command(line.text, position) and not _is_mid_sentence(lines, row):
            yield _line_query(source, lines, row, position)
            continue
        if "`" not in line.text:
            continue
        rest = position
        for start, end, ticks in code_spans(line.text[position:]):
            start, rest = start + position, end + position
            if line.text[start - 1 : start] == "!" and (start - 1 == position or line.text[start - 2].isspace()):
                query = _inline_query(source, line, row, Span(start - 1, rest), ticks, "inline")
                if query.command.strip():
                    yield query
        open_span = _wrapped_span(lines, row, rest)


def _is_mid_sentence(lines: list[Line], row: int) -> bool:
    """Whether this `!` only starts its line because a sentence was wrapped: `merge if` / `!gh pr view shows…`."""
    line, above = lines[row], lines[row - 1]
    if (
        not row
        or above.block is not Block.TEXT
        or line.text.lstrip()[0] != "!"
        or not above.text.rstrip()[-1:].isalpha()
    ):
        return False
    goes_on = re.search(r"\w[.,]\s*$", line.text) or above.text.split()[-1].lower() in _CONDITIONS
    return bool(goes_on) and re.match(_TELLS_OF_OUTPUT, line.text) is not None


def near_queries(lines: list[Line]) -> Iterator[Span]:
    """Yield the lines of prose that open with `!` and go on as a command does."""
    for line in lines:
        if "!" in line.text and line.block is Block.TEXT:
            start = label_end(line)
            is_a_shout = line.text[start + 1 :].partition(" ")[0].lower() in _EMPHASIS
            if not is_a_shout and re.compile(_NEAR_QUERY).match(line.text, start):
                yield Span(line.start + start, line.start + len(line.text.rstrip()))


def _closer(text: str, ticks: int) -> int | None:
    return next((run.end() for run in re.finditer("`+", text) if len(run[0]) == ticks), None)


def _wrapped_span(lines: list[Line], row: int, position: int) -> int:
    """The marker length of a code span that opens on this line and closes on a later one of its paragraph."""
    opener = re.search(r"(?<![\w`\\])`+", lines[row].text[position:])
    if opener and lines[row].block is Block.TEXT:
        for line in lines[row + 1 : row + 40]:
            if line.block is not Block.TEXT or line.marker:
                break
            if _closer(line.text, len(opener[0])) is not None:
                return len(opener[0])
    return 0


def _inline_query(source: Source, line: Line, row: int, within: Span, ticks: int, form: str) -> Query:
    start, end = line.start + within.start, line.start + within.end
    command = _plain_spaces(source.text[start + 1 + ticks : end - ticks])
    padding = len(command) - len(command.lstrip())
    return Query(command.strip(), form, row + 1, Span(start, end), (start + 1 + ticks + padding,))


def _line_query(source: Source, lines: list[Line], row: int, bang: int) -> Query:
    pieces: list[str] = []
    offsets: list[int] = []
    start = lines[row].start + bang + 1
    for index in range(row, len(lines)):
        line = lines[index]
        if pieces:
            if line.block in (Block.BLANK, Block.FENCE, Block.FRAME, Block.QUERY):
                break
            start = line.start
        line.block = Block.QUERY
        offsets.append(start)
        pieces.append(_as_written(source, line, start - line.start).rstrip())
        if (len(pieces[-1]) - len(pieces[-1].rstrip("\\"))) % 2 == 0:
            break
    span = Span(offsets[0] - 1, offsets[-1] + len(pieces[-1]))
    return Query(_plain_spaces("\n".join(pieces)), "line", row + 1, span, tuple(offsets))


def _as_written(source: Source, line: Line, position: int) -> str:
    """Return the line's text from this position as the file has it, but without its comments."""
    written = source.text[line.start + position : line.end]
    if "<!--" not in written and "-->" not in written:
        return written
    return line.text[position:]


def _fence_query(source: Source, lines: list[Line], fence: Fence) -> Query:
    opener = lines[fence.rows.start]
    start = opener.start + opener.content
    if not fence.closed:
        raise source.error(start, "this query fence is never closed, so the text after it would run as a script")
    try:
        options = _read_options(fence.info[1:])
    except ValueError as error:
        raise source.error(start, str(error)) from None
    body = lines[fence.rows.start + 1 : fence.rows.stop - 1]
    offsets = [line.start + min(opener.content, len(line.text) - len(line.text.lstrip())) for line in body]
    command = "\n".join(source.text[offset : line.end] for offset, line in zip(offsets, body, strict=True))
    for row in fence.rows:
        lines[row].block = Block.QUERY
    closer = lines[fence.rows.stop - 1]
    span = Span(start, closer.start + len(closer.text.rstrip()))
    return Query(_plain_spaces(command).rstrip(), "fence", fence.rows.start + 1, span, tuple(offsets), options)


def _plain_spaces(command: str) -> str:
    """Replace each non-breaking space outside quotes with a plain one."""
    if command.isascii():
        return command
    return re.sub("""('[^']*+'|"[^"]*+")|[\xa0\u2007\u202f]""", lambda match: match[1] or " ", command)


def on_skill_host(source: Source, lines: list[Line], body_start: int, host: Host, ours: list[Query]) -> list[Query]:
    """Return our queries together with those that only a skill's host runs. `render` never runs the latter."""
    if "braces" in host.forms:
        return [*ours, *_brace_queries(source)]
    if "attached" in host.forms:
        taken = {query.span.start for query in ours}
        return [*ours, *(query for query in _opencode_queries(source, lines) if query.span.start not in taken)]
    theirs = {query.span.start: query for query in _claude_queries(source, body_start)}
    queries = []
    for query in ours:
        # Of a fence of four backticks, it matches the last three.
        start = source.text.index("!", query.span.start) - 3 if query.form == "fence" else query.span.start
        if query.form == "line" or (start in theirs and theirs[start].command.split() == query.command.split()):
            theirs.pop(start, None)
            queries.append(query)
        elif query.form == "fence" and source.lines[query.line - 1].partition("```!")[2].strip():
            queries.append(query._replace(form="options"))
        elif start not in theirs:
            queries.append(query._replace(form="unmatched"))
    return [*queries, *theirs.values()]


def _claude_queries(source: Source, body_start: int) -> Iterator[Query]:
    """Yield what Claude Code runs. It searches the plain text, so no comment, span or outer fence hides a query."""
    for pattern in (r"(?s)```!\s*+(.*?)```", r"(?<!\S)!`\s*+([^`]++)`"):
        for match in re.compile(pattern).finditer(source.text, body_start):
            if command := match[1].rstrip():
                first, last = source.row(match.start(1)), source.row(match.start(1) + len(command))
                offsets = (match.start(1), *source.starts[first + 1 : last + 1])
                yield Query(command, "embedded", source.row(match.start()) + 1, Span(*match.span()), offsets)


def _opencode_queries(source: Source, lines: list[Line]) -> Iterator[Query]:
    """Yield each ``!`cmd` ``, which OpenCode runs wherever it stands."""
    for row, line in enumerate(lines):
        form = "embedded" if line.block in (Block.FENCE, Block.QUOTE) else "attached"
        for match in re.finditer(r"!`[^`]++`", line.text):
            yield _inline_query(source, line, row, Span(*match.span()), 1, form)


def _brace_queries(source: Source) -> Iterator[Query]:
    """Yield each `!{cmd}` of a Gemini command. Its braces must balance."""
    start, depth = 0, 0
    for match in re.finditer(r"!?\{|\}", source.text):
        if depth:
            depth += -1 if match[0] == "}" else 1
            if not depth:
                command = source.text[start + 2 : match.start()]
                first, last = source.row(start), source.row(match.start())
                offsets = (start + 2, *source.starts[first + 1 : last + 1])
                yield Query(command, "braces", first + 1, Span(start, match.end()), offsets)
        elif match[0] == "!{":
            start, depth = match.start(), 1


def _switch(value: str) -> bool:
    return one_of("value", ("true", "false"))(value.lower()) == "true"


def _field(value: str) -> str:
    if not value:
        raise ValueError("name a field, as in key=number")
    return value


def _statuses(value: str) -> frozenset[int]:
    if not re.fullmatch(r"\d{1,3}(?:,\d{1,3})*", value) or max(map(int, value.split(","))) > 255:
        raise ValueError("write exit statuses such as ok=0,1,8")
    return frozenset({0, *map(int, value.split(","))})


_OPTIONS: dict[str, Callable[[str], object]] = {
    "name": str,
    "timeout": time_limit,
    "ok": _statuses,
    "retries": whole_number,
    "max-bytes": positive_number,
    "truncate": one_of("value", ("head", "tail")),
    "optional": _switch,
    "queue": _switch,
    "watch": _switch,
    "key": _field,
    "batch": positive_number,
    "as": one_of("value", ("table",)),
}


def _read_options(info: str) -> Options:
    chosen: dict[str, Any] = {}
    for word in re.findall(r"""(?:"[^"]*+"|'[^']*+'|\S)++""", info):
        name, equals, value = word.partition("=")
        if name not in _OPTIONS:
            raise ValueError(unknown_name("query option", name, _OPTIONS))
        if not equals and _OPTIONS[name] is not _switch:
            raise ValueError(f"the query option `{name}` needs a value: {name}=…")
        try:
            chosen["layout" if name == "as" else name.replace("-", "_")] = _OPTIONS[name](
                value.strip("\"'") if equals else "true"
            )
        except ValueError as error:
            raise ValueError(f"bad value for the query option `{name}`: {error}") from None
    if "batch" in chosen:
        if "key" not in chosen:
            raise ValueError("`batch=` needs `key=`, the field that tells one item from another")
        if "truncate" in chosen or chosen.get("watch") is False:
            raise ValueError("`batch=` handles every item, so it does not go with `truncate=` or `watch=false`")
        chosen["queue"] = True
    return Options(**chosen)
