"""A counter or a last-… time is written as a literal."""

from collections.abc import Iterator

from payloadlint.lint.problems import Edit, Fix, Problem
from payloadlint.lint.reading import Reading
from payloadlint.payload.frame import placeholder_for


def check(reading: Reading) -> Iterator[Problem]:
    for field in reading.payload.frame:
        if field.literal and field.name not in ("now", "park-threshold"):
            placeholder = placeholder_for(field.name)
            rendered = reading.payload.host.name == "payloadlint"
            yield Problem(
                "warning",
                field.value,
                f"`{field.name}` is frozen at {reading.quote(field.value)}",
                f"write `{field.name}: {placeholder}`, which `payloadlint render` and `run` fill on each tick",
                Fix((Edit(field.value, placeholder),)) if rendered else None,
            )
