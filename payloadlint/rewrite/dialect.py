"""Text that meant one thing to the prompt's own host, and would mean another to payloadlint."""

import re
from collections.abc import Iterator

from payloadlint.lint.problems import quoted
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.model import Block, Host, Payload, Query, field_named
from payloadlint.reads.vetting import is_plain_read
from payloadlint.rewrite.draft import Draft, Remark
from payloadlint.shell.placeholders import PLACEHOLDER, placeholder_name
from payloadlint.text.splice import Edit, insertion, replacement

_ARGUMENT = r"\$(?:ARGUMENTS\b|\{(?:\d+|@|ARGUMENTS)(?::[^{}\n]*)?\}|(?<![\\]\$)[1-9](?![\d.,]?\d)|@)"
_ONLY_ITS_HOST_FILLS = r"\$\{\{[^{}\n]+\}\}|\$\{CLAUDE_\w+\}|@\{[^{}\n]+\}"


def translate(draft: Draft, original: Payload) -> None:
    """Make the draft do what the original did, and say where it cannot."""
    ran = _commands_that_ran(original)
    draft.edit(_foreign_queries(draft, original))
    draft.edit(_closers(draft.payload))
    draft.edit(_unwrapped(draft))
    draft.edit(_closers(draft.payload))
    vet_queries(draft, ran)
    if not _is_ours(original):
        _placeholders(draft, original.host)


def vet_queries(draft: Draft, running: set[str]) -> None:
    """Any query but these was only text. If it plainly reads it may run, and otherwise it is made text again."""
    # Making a code span of one line can change how the next is read.
    while woken := [query for query in draft.payload.queries if not _may_run(query, running)]:
        for query in woken:
            reason = "never ran and is not known to be a read, so it stays text; make it a query if it only reads"
            draft.note(Remark.UNDECIDED, f"{quoted(query.command)} {reason}", query.span.start)
        draft.edit(_as_text(draft.payload, query) for query in woken)
    for query in draft.payload.queries:
        if query.command not in running:
            draft.note(Remark.ADDED, f"{quoted(query.command)} was only text, and now runs", query.span.start)


def _is_ours(payload: Payload) -> bool:
    """Whether it was written for payloadlint, and not just given a name that we do not know."""
    path = payload.source.path
    marked = payload.has_frame or find_front_matter(payload.source).own or path.endswith("payload.md")
    return payload.host.name == "payloadlint" and bool(marked)


def _commands_that_ran(original: Payload) -> set[str]:
    if original.host.name == "payloadlint" and not _is_ours(original):
        return set()
    return {_command_here(query) for query in original.running()}


def _command_here(query: Query) -> str:
    return query.command.strip().replace("{{args}}", "<args>") if query.form == "braces" else query.command


def _may_run(query: Query, ran: set[str]) -> bool:
    return query.command in ran or is_plain_read(_with_times(query.command))


def _with_times(command: str) -> str:
    """The frame's placeholders are no empty slots."""
    return PLACEHOLDER.sub(lambda match: "0" if field_named(placeholder_name(match)) else match[0], command)


def _as_text(payload: Payload, query: Query) -> Edit:
    start = query.span.start
    if query.form == "fence":
        bang = payload.source.text.index("!", start)
        return replacement(bang, payload.lines[query.line - 1].end, "sh")
    if query.form == "inline":
        return replacement(start, start + 1, "")
    written = payload.text_at(query.span)
    ticks = "`" * (max(map(len, re.findall("`+", written)), default=0) + 1)
    return Edit(query.span, f"`{written}`" if ticks == "`" else f"{ticks} {written} {ticks}")


def _foreign_queries(draft: Draft, original: Payload) -> Iterator[Edit]:
    for query in original.running():
        if query.form == "braces" and not re.search("[`\n]", query.command):
            space = " " * bool(original.source.text[query.span.start - 1 : query.span.start].strip())
            yield Edit(query.span, f"{space}!`{_command_here(query)}`")
        elif query.form in ("braces", "embedded"):
            reason = "ran on its old host, but does not here; give it a line of its own, outside any fence"
            draft.note(Remark.UNDECIDED, f"{quoted(query.command)} {reason}", query.span.start)


def _closers(payload: Payload) -> Iterator[Edit]:
    """A fence or a comment that is never closed would swallow whatever is added at the end."""
    end = len(payload.source.text)
    if payload.lines[-1].block is Block.FENCE:
        opener = payload.lines[payload.fences[-1].start]
        marker = re.match("`+|~+", opener.text[opener.content :])
        yield insertion(end, f"{marker[0] if marker else ''}\n")
    elif payload.comments and payload.comments[-1].end == end:
        yield insertion(end, "-->\n")


def _unwrapped(draft: Draft) -> Iterator[Edit]:
    """In a prompt that was fenced to be copied, nothing would count."""
    payload = draft.payload
    if payload.wrapper and not (payload.has_frame or payload.queries):
        markers = payload.lines[payload.wrapper.start], payload.lines[payload.wrapper[-1]]
        draft.note(Remark.ADDED, "the fence around the prompt is dropped", markers[0].start)
        yield from (replacement(line.start, line.end + 1, "") for line in markers)


def _placeholders(draft: Draft, host: Host) -> None:
    seen = set()
    foreign = _ONLY_ITS_HOST_FILLS + r"|\$\{?[A-Za-z_]\w*\}?" * host.templated
    pattern = re.compile(f"{PLACEHOLDER.pattern}|(?P<argument>{_ARGUMENT})|(?P<foreign>{foreign})")
    for match in pattern.finditer(draft.text, draft.payload.body_start):
        line = draft.payload.lines[draft.payload.source.row(match.start())]
        fate = None if match[0] in seen or line.block is Block.FRAME else _fate(match, host)
        seen.add(match[0])
        if fate:
            draft.note(Remark.UNDECIDED, f"`{match[0]}` {fate}", match.start())
    # Elsewhere it is a slot for the agent to fill, and here it would become the last tick's time.
    if "<timestamp>" in seen and not draft.payload.settings.vars:
        draft.set("vars", {"timestamp": "<timestamp>"})


def _fate(match: re.Match[str], host: Host) -> str | None:
    if match["foreign"]:
        return "was for its old host to fill, and nothing fills it here"
    if match["argument"] and host.name == "skill":
        return "is now filled from --arg, where $1 is the first"
    if match["argument"]:
        is_emptied = not re.fullmatch(r"\$\{?[\d@]\}?", match[0])
        return "was only text, and is now filled from --arg" if is_emptied else "is text only until you pass --arg"
    name = placeholder_name(match)
    if field_named(name) or (name == "timestamp" and match[2]):
        return "was only text, and is now filled from the frame"
    return "is now filled from --set args=VALUE" if name == "args" and "braces" in host.forms else None
