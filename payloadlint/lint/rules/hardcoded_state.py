"""The text asserts something that a query could read and that can change."""

from collections.abc import Iterator

from payloadlint.lint.problems import Problem
from payloadlint.lint.reading import Reading
from payloadlint.lint.suggestions import ask_instead


def check(reading: Reading) -> Iterator[Problem]:
    for claim in reading.claims:
        verb = "states" if claim.sure else "seems to state"
        yield Problem(
            "error" if claim.sure else "warning",
            claim.span,
            f"{reading.quote(claim.span)} {verb} something that can change",
            ask_instead(claim, reading.payload.host),
        )
