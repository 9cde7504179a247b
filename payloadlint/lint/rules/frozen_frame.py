"""A counter or a last-… time is written as a literal."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Fix, Problem
from payloadlint.payload.frame import placeholder_for
from payloadlint.text.splice import Edit


def check(analysis: Analysis) -> Iterator[Problem]:
    for field in analysis.payload.frame:
        if field.literal and field.name not in ("now", "park-threshold"):
            message = f"`{field.name}` is frozen at {analysis.quote(field.value)}"
            if analysis.payload.host.is_foreign:
                advice = "delete the line, since this host sends the same value for ever"
                yield Problem("warning", field.value, message, advice)
                continue
            placeholder = placeholder_for(field.name)
            advice = f"write `{field.name}: {placeholder}`, which `payloadlint render` and `run` fill on each tick"
            yield Problem("warning", field.value, message, advice, Fix((Edit(field.value, placeholder),)))
