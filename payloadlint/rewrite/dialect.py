"""Text that meant one thing to the prompt's own host, and would mean another to payloadlint."""

import re
from collections.abc import Iterator

from payloadlint.lint.problems import quoted
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.model import RENDERED_FORMS, Block, Host, Payload, Query, field_named
from payloadlint.reads.lifting import Lifter
from payloadlint.reads.subjects import Suggestion
from payloadlint.rewrite.draft import Draft, Remark, ReportEntry
from payloadlint.shell.placeholders import PLACEHOLDER, placeholder_name
from payloadlint.text.splice import Edit, insertion, replacement

_ARGUMENT = r"\$(?:ARGUMENTS\b|\{(?:\d+|@|ARGUMENTS)(?::[^{}\n]*)?\}|(?<![\\]\$)[1-9](?![\d.,]?\d)|@)"
_ONLY_ITS_HOST_FILLS = r"\$\{\{[^{}\n]+\}\}|\$\{CLAUDE_\w+\}|@\{[^{}\n]+\}"
# `{pr_number}`, `{{ pr.title }}` and `!{cmd}` are what scripts and template engines fill.
_LOOKS_LIKE_A_SLOT = r"!\{[^\n]+?\}|\{\{[^{}\n]+\}\}|(?<![$%@^\w{])\{[A-Za-z_][\w.-]*\}"


def translate(draft: Draft, original: Payload) -> None:
    """Make the draft do what the original did, and say where it cannot."""
    ran = _commands_that_ran(original)
    draft.edit(_brace_queries(original))
    draft.edit(_closers(draft.payload))
    if (wrapper := draft.payload.wrapper) and not (draft.payload.has_frame or draft.payload.queries):
        advice = "most of the prompt is inside this code fence, where nothing is changed; rewrite its contents instead"
        draft.note(Remark.UNDECIDED, advice, draft.payload.lines[wrapper.start].start)
    _vet_queries(draft, ran)
    _note_lost_queries(draft, original)
    if not _is_ours(original):
        _note_placeholders(draft, original.host)


def _vet_queries(draft: Draft, ran: set[str]) -> None:
    """Make text of each query that the old host never ran, unless it passes the test for any other read."""
    # Making a code span of one line can change how the next is read.
    while refused := _refused_queries(draft, ran):
        for query, reason in refused:
            text = f"{quoted(query.command)} never ran, and stays text since {reason}"
            draft.note(Remark.UNDECIDED, text, query.span.start)
        draft.edit(_as_text(draft.payload, query) for query, _ in refused)
    for query in draft.payload.queries:
        if query.command not in ran:
            draft.note(Remark.ADDED, f"{quoted(query.command)} was only text, and now runs", query.span.start)


def _refused_queries(draft: Draft, ran: set[str]) -> list[tuple[Query, str]]:
    """The queries that never ran and must not start to, each with the reason."""
    lifter = Lifter(draft.payload, draft.analysis.passages)
    refused = []
    for query in draft.payload.queries:
        # The frame's placeholders are no empty slots.
        command = PLACEHOLDER.sub(lambda slot: "0" if field_named(placeholder_name(slot)) else slot[0], query.command)
        if query.command not in ran and (reason := lifter.obstacle(Suggestion(command, query.span.start))):
            refused.append((query, reason))
    return refused


def _is_ours(payload: Payload) -> bool:
    """Whether it was written for payloadlint, and not just given a name that we do not know."""
    path = payload.source.path
    marked = payload.has_frame or find_front_matter(payload.source).own or path.endswith("payload.md")
    return not payload.host.is_foreign and bool(marked)


def _commands_that_ran(original: Payload) -> set[str]:
    if not original.host.is_foreign and not _is_ours(original):
        return set()
    return {_command_here(query) for query in original.running()}


def _command_here(query: Query) -> str:
    return query.command.strip().replace("{{args}}", "<args>") if query.form == "braces" else query.command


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


def _brace_queries(original: Payload) -> Iterator[Edit]:
    """Write Gemini's `!{…}` in our forms, where it stands in prose or is all that a code fence holds."""
    text = original.source.text
    for query in original.running():
        if query.form != "braces":
            continue
        command = _command_here(query)
        fence = next((rows for rows in original.fences if query.line - 1 in rows), None)
        is_in_prose = original.lines[query.line - 1].block not in (Block.FENCE, Block.QUOTE)
        if is_in_prose and not re.search("[`\n]", command):
            space = " " if text[query.span.start - 1 : query.span.start].strip() else ""
            yield Edit(query.span, f"{space}!`{command}`")
        elif fence:
            opener, closer = original.lines[fence.start], original.lines[fence[-1]]
            is_alone = text[opener.end : closer.start].strip() == original.text_at(query.span)
            if is_alone and opener.text[opener.content] == "`":
                yield replacement(opener.start + opener.text.rindex("`") + 1, opener.end, "!")
                yield Edit(query.span, command)


def _note_lost_queries(draft: Draft, original: Payload) -> None:
    running = {query.command for query in draft.payload.queries}
    for query in original.running():
        if query.form not in RENDERED_FORMS and _command_here(query) not in running:
            reason = "ran on its old host, but does not here; put it in a ```! fence of its own"
            draft.notes.append(ReportEntry(Remark.UNDECIDED, f"{quoted(query.command)} {reason}", query.span.start))


def _closers(payload: Payload) -> Iterator[Edit]:
    """Close a fence or a comment that is left open, since it would swallow whatever is added at the end."""
    end = len(payload.source.text)
    if payload.lines[-1].block is Block.FENCE:
        opener = payload.lines[payload.fences[-1].start]
        marker = re.match("`+|~+", opener.text[opener.content :])
        yield insertion(end, f"{marker[0] if marker else ''}\n")
    elif payload.comments and payload.comments[-1].end == end:
        yield insertion(end, "-->\n")


def _note_placeholders(draft: Draft, host: Host) -> None:
    """List each placeholder that will not be filled as it was before."""
    seen = set()
    foreign = rf"{_ONLY_ITS_HOST_FILLS}|\$\{{?[A-Za-z_]\w*\}}?" if host.templated else _ONLY_ITS_HOST_FILLS
    pattern = re.compile(
        f"{PLACEHOLDER.pattern}|(?P<argument>{_ARGUMENT})|(?P<foreign>{foreign})|(?P<slot>{_LOOKS_LIKE_A_SLOT})"
    )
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
    if match["slot"] and match[0][0] == "!" and "braces" in host.forms:
        return None  # it is listed as a lost query
    if match["slot"]:
        return "is sent as it is; if something filled or ran it before, write `<name>` and pass --set, or a query"
    name = placeholder_name(match)
    if field_named(name) or (name == "timestamp" and match[2]):
        return "was only text, and is now filled from the frame"
    is_filled_here = match[2] or (name == "args" and "braces" in host.forms)
    return f"is sent as it is until you pass --set {name}=VALUE" if is_filled_here else None
