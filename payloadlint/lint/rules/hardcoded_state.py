"""The text asserts something that a query could read and that can change."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.lint.suggestions import advice_for
from payloadlint.prose.claims.judge import one_warning_a_sentence


def check(analysis: Analysis) -> Iterator[Problem]:
    for claim in one_warning_a_sentence(analysis.claims):
        verb = "states" if claim.sure else "seems to state"
        yield Problem(
            "error" if claim.sure else "warning",
            claim.span,
            f"{analysis.quote(claim.span)} {verb} something that can change",
            advice_for(claim, analysis),
        )
