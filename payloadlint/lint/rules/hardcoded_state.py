"""The text states something that can change and that a query could read."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.lint.suggestions import advice_for
from payloadlint.lint.suppressions import read_suppressions
from payloadlint.prose.claims.judge import Claim, is_a_status_report, one_warning_a_sentence
from payloadlint.reads.vocabulary import is_english

_PASSAGES_IN_A_SHORT_PROMPT = 15  # paragraphs, items, rows and headings


def check(analysis: Analysis) -> Iterator[Problem]:
    in_report = _holds_a_status_report(analysis)
    for claim in one_warning_a_sentence(_worth_reporting(analysis, in_report)):
        verb = "states" if claim.sure else "seems to state"
        message = f"{analysis.quote(claim.span)} {verb} something that can change"
        if in_report:
            message += ", as part of a status report"
        advice = advice_for(claim, analysis)
        yield Problem("error" if claim.sure else "warning", claim.span, message, advice, in_report=in_report)


def _worth_reporting(analysis: Analysis, in_report: bool) -> list[Claim]:
    """Each line is a chance for a false alarm, so in a long prompt of another host's a claim must be clear."""
    if not analysis.payload.host.is_foreign or len(analysis.passages) <= _PASSAGES_IN_A_SHORT_PROMPT:
        return analysis.claims
    claims = [claim for claim in analysis.claims if claim.is_clear()]
    if not claims or in_report:
        return claims
    # The weights are for English.
    tokens = [token for passage in analysis.passages for token in passage.tokens]
    return claims if is_english(tokens) else [claim for claim in claims if claim.sure]


def _holds_a_status_report(analysis: Analysis) -> bool:
    """Whether the claims that the author has not suppressed make a status report."""
    source = analysis.payload.source
    return is_a_status_report(analysis.claims, source) and is_a_status_report(unsuppressed_claims(analysis), source)


def unsuppressed_claims(analysis: Analysis) -> list[Claim]:
    """The claims that no suppression comment covers."""
    suppressions = read_suppressions(analysis.payload)
    if suppressions is None:
        return analysis.claims
    found = [("hardcoded-state", Problem("warning", claim.span, "", "")) for claim in analysis.claims]
    kept = {problem.span for _, problem in suppressions.remove_from(found)}
    return [claim for claim in analysis.claims if claim.span in kept]
