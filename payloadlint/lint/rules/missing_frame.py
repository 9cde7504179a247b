"""Without a frame the agent cannot tell this tick from the last."""

import re
from collections.abc import Iterator

from payloadlint.errors import nearest
from payloadlint.hosts.table import ANY_OTHER, PAYLOADLINT, row_of, slashed
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Fix, Problem
from payloadlint.lint.suggestions import written_for
from payloadlint.payload.frame import placeholder_for
from payloadlint.payload.model import BASIC_FIELDS, FIELDS, MONITOR_FIELDS, Block, Payload
from payloadlint.prose.grammar.tokens import text_of
from payloadlint.text.source import STDIN, Span
from payloadlint.text.splice import Edit, insertion

_OUR_SETTINGS = r"""\bpayloadlint["']?\s*:"""
_LONG_LABEL = r"[|*_` ]{0,4}([A-Za-z][A-Za-z _-]{10,30}?)[*_`]{0,3} *[:|]"
_TENDING_VERBS = ("babysit", "supervis", "shepherd", "monitor", "watch", "drain", "oversee", "look after", "keep")
_LEAD_UP = r"(?:\S+ ){0,2}|your \w+ is to "
_TENDING = r"(?:babysit|shepherd|monitor|watch|drain|oversee)(?:t?ing)?|supervis(?:e|ing)|look after|keep an eye on"
_WORK = r"(?:queue|workers|agents|panes|[pm]rs|(?:pull|merge) requests)\b"
_SUPERVISES = rf"(?:{_LEAD_UP})(?:(?:{_TENDING}) (?!for ).*\b{_WORK}|keep .*\b{_WORK} moving)"


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    if analysis.opening.delegates or payload.host.fragment:
        return
    if payload.host.is_foreign and "missing-frame" not in (payload.settings.select or ()):
        return  # that host could not fill one
    present = {field.name for field in payload.frame}
    missing = [name for name in (FIELDS if payload.kind == "monitor" else BASIC_FIELDS) if name not in present]
    fixed = [field for field in payload.frame if field.name == "now" and field.literal]
    if not (missing or fixed):
        yield from _uncounted_supervision(analysis)
        return
    faults = [f"`now` is the fixed time {analysis.quote(field.value)}" for field in fixed[:1]]
    if missing:
        faults.append(f"{'the frame lacks' if present else 'there is no frame: it needs'} {', '.join(missing)}")
    span = fixed[0].value if fixed else payload.frame[0].label if payload.frame else analysis.first_words()
    if payload.host.is_foreign:
        host = payload.host
        start = f"start with: {written_for(host, 'payloadlint render FILE')}"
        advice = f"this host cannot count ticks; {start}"
        if not (host.forms or host.templated):
            send = f"send that with: {host.driver.run_line('FILE')}" if host.driver else start
            advice = f"this host cannot count ticks; `payloadlint rewrite` makes a payload FILE of it. Then {send}"
        yield Problem("warning", span, ", and ".join(faults), advice)
        return
    if not _is_meant_as_a_payload(payload):
        advice = (
            "if this is a prompt to be sent word for word, add --host verbatim, and `run` adds the frame itself; "
            "if it is a payload, name it NAME.payload.md or give it a query, and --fix writes the frame"
        )
        yield Problem("error", span, ", and ".join(faults), advice)
        return
    if garbled := _garbled_field(payload, missing):
        # A second line for the field would hide the author's own value behind a default.
        row, name = garbled
        advice = f"line {row + 1} is not read as a field; did you mean `{name}: {placeholder_for(name)}`?"
        yield Problem("error", span, ", and ".join(faults), advice)
        return
    wanted = ["now", *missing] if fixed else missing
    edits = [Edit(field.value, placeholder_for("now")) for field in fixed]
    if missing:
        edits.append(_add(payload, missing))
    advice = "write " + ", ".join(f"`- {name}: {placeholder_for(name)}`" for name in wanted)
    if any("last-action-timestamp" in payload.lines[row].text for rows in payload.fences for row in rows):
        advice += " outside any code fence"
    yield Problem("error", span, ", and ".join(faults), advice, Fix(tuple(edits)))


def _is_meant_as_a_payload(payload: Payload) -> bool:
    """Whether anything shows that a frame belongs in this text, which could otherwise be any document."""
    if payload.queries or payload.frame or payload.settings.host or payload.source.path == STDIN:
        return True
    row = row_of(slashed(payload.source.path))
    is_named_as_one = row.host is PAYLOADLINT and row is not ANY_OTHER
    return is_named_as_one or re.search(_OUR_SETTINGS, payload.source.text[: payload.body_start]) is not None


def _garbled_field(payload: Payload, missing: list[str]) -> tuple[int, str] | None:
    """The row of a line in or beside the frame that is a missing field with a typo or a bad value, and that field."""
    beside = {field.row + step for field in payload.frame for step in (-1, 1)}
    for row in sorted(beside - {-1, len(payload.lines)}):
        line = payload.lines[row]
        label = re.match(_LONG_LABEL, line.text[line.content :]) if line.block in (Block.TEXT, Block.TABLE) else None
        if label and (name := nearest(re.sub("[ _]", "-", label[1]), missing, cutoff=0.88)):
            return row, name
    return None


def _add(payload: Payload, names: list[str]) -> Edit:
    """Add lines for these fields, in the style of the frame's last line."""
    if not payload.frame:
        block = "".join(f"- {name}: {placeholder_for(name)}\n" for name in names)
        unended = payload.body_start and payload.source.text[payload.body_start - 1] != "\n"
        return insertion(payload.body_start, ("\n" if unended else "") + f"Tick frame:\n{block}\n")
    field = payload.frame[-1]
    line = payload.lines[field.row]
    before = line.text[: field.label.start - line.start]
    between = line.text[field.label.end - line.start : field.value.start - line.start]
    closing = re.split(r"[^*_`\"]", line.text[field.value.end - line.start :])[0]
    if "|" in before:
        closing += " |"
    if between.endswith(":"):
        between += " "
    added = "".join(f"\n{before}{name}{between}{placeholder_for(name)}{closing}" for name in names)
    inside_comment = any(span.start < line.end < span.end for span in payload.comments)
    return insertion(line.start + len(line.text.rstrip()) if inside_comment else line.end, added)


def _uncounted_supervision(analysis: Analysis) -> Iterator[Problem]:
    if analysis.payload.kind == "monitor" or analysis.payload.settings.kind:
        return
    if span := supervision(analysis):
        yield Problem(
            "warning",
            span,
            f"{analysis.quote(span)} supervises ongoing work, but with no counters the loop never parks",
            f"add {', '.join(MONITOR_FIELDS)} to the frame, or set `kind: task`",
        )


def supervision(analysis: Analysis) -> Span | None:
    """The clause by which a prompt looks after ongoing work, and so should count its ticks."""
    for _, sentence in analysis.sentences_containing(*_TENDING_VERBS):
        for clause in sentence.clauses:
            if re.match(_SUPERVISES, text_of(clause.tokens)) and clause.tokens[0] in sentence.affirmed():
                return clause.span
    return None
