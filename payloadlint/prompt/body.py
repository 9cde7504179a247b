"""The payload's body with its frame filled and each query's output in place."""

import re
from collections.abc import Sequence

from payloadlint.payload.comments import own_comments
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.model import BASIC_FIELDS, SLASH_COMMAND, Block, Payload
from payloadlint.prompt.query_output import Output
from payloadlint.prompt.tables import as_table
from payloadlint.prompt.templating import Templates
from payloadlint.prompt.values import Values
from payloadlint.text.cleaning import excerpt
from payloadlint.text.fencing import code_span
from payloadlint.text.masking import mask
from payloadlint.text.splice import Edit, insertion, replacement, spliced

_LONGEST_COMMAND = 200


def render_body(payload: Payload, values: Values, outputs: Sequence[Output], templates: Templates) -> str:
    """Fill in the author's text in one pass, so that nothing that is put in is read again."""
    if payload.is_plain:
        return _plain_body(payload, values, templates)
    edits = [
        replacement(0, payload.body_start, ""),
        *_frame_edits(payload, values, templates),
        *_output_edits(payload, outputs, templates),
        *_comment_edits(payload),
    ]
    return spliced(payload.source.text, edits, lambda prose: mask(values.fill_prose(prose))).strip("\n")


def _plain_body(payload: Payload, values: Values, templates: Templates) -> str:
    """Return the text word for word, less what is addressed to payloadlint, and then a frame."""
    edits = _comment_edits(payload)
    if find_front_matter(payload.source).own:
        edits.append(replacement(0, payload.body_start, ""))
    has_values = values.variables or values.arguments
    text = spliced(payload.source.text, edits, values.fill_prose if has_values else str).strip("\n")
    if re.match(SLASH_COMMAND, text):  # a slash command would take the frame for its arguments
        return text
    lines = [
        templates.fill("frame", name=name, label=name, separator=": ", value=values.in_prose(name))
        for name in BASIC_FIELDS
    ]
    return f"{text}\n\nTick frame:\n- " + "\n- ".join(lines)


def _frame_edits(payload: Payload, values: Values, templates: Templates) -> list[Edit]:
    edits = []
    for field in payload.frame:
        label, separator = payload.text_at(field.label), payload.source.text[field.label.end : field.value.start]
        if separator.endswith(":"):
            separator += " "
        line = templates.fill(
            "frame", name=field.name, label=label, separator=separator, value=values.in_prose(field.name)
        )
        edits.append(replacement(field.label.start, field.value.end, line))
    return edits


def _output_edits(payload: Payload, outputs: Sequence[Output], templates: Templates) -> list[Edit]:
    edits = []
    for output in outputs:
        query = output.query
        block = templates.fill(
            "query",
            command=output.command,
            short_command=_short_command(output),
            name=query.options.name,
            output=as_table(output.text) if query.options.layout and not output.failed else output.text,
            failed=output.failed,
            status=output.status,
            truncated=(query.options.truncate or "head") if output.cut else None,
        )
        remarks = {name: getattr(output, name) for name in ("status", "failed_command", "stderr", "waiting")}
        if any(remarks.values()):
            block += "\n" + templates.fill("remarks", **remarks)
        line = payload.lines[query.line - 1]
        below = payload.lines[(last_row := payload.source.row(query.span.end)) + 1 : last_row + 2]
        if below and below[0].block is not Block.BLANK:
            block += "\n"
        if query.form == "inline":
            # A block cannot stand in mid-sentence or in a table, so it follows the line or the table.
            row = query.line - 1
            while (
                line.block is Block.TABLE
                and row + 1 < len(payload.lines)
                and payload.lines[row + 1].block is Block.TABLE
            ):
                row += 1
            end = payload.lines[row].start + len(payload.lines[row].text.rstrip())
            if line.text.strip() != payload.text_at(query.span):
                edits += [
                    Edit(query.span, code_span(" ".join(output.command.split("\n")))),
                    insertion(end, f"\n\n{block}"),
                ]
                continue
        indented = not payload.source.text[line.start : query.span.start].strip()
        edits.append(replacement(line.start if indented else query.span.start, query.span.end, block))
    return edits


def _short_command(output: Output) -> str:
    """A long script would drown its own output, so it is shown by its name, or else by how it begins."""
    if len(output.command) <= _LONGEST_COMMAND:
        return output.command
    return "" if output.query.options.name else excerpt(output.command, 80)


def _comment_edits(payload: Payload) -> list[Edit]:
    source = payload.source
    edits = []
    for span, _ in own_comments(payload):
        first, last = payload.lines[source.row(span.start)], payload.lines[source.row(span.end)]
        before = source.text[max(first.start, span.start - 200) : span.start]
        alone = not before.strip() and not source.text[span.end : last.end].strip()
        edits.append(replacement(first.start, last.end + 1, "") if alone else Edit(span, ""))
    return edits
