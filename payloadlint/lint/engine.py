"""Run the chosen rules over one payload."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from payloadlint.config import data
from payloadlint.hosts.loader import Part
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Finding, Problem, Severity
from payloadlint.lint.rules import stale_suppression
from payloadlint.lint.suppressions import read_suppressions
from payloadlint.payload.model import Block, Payload
from payloadlint.text.cleaning import visible
from payloadlint.text.masking import mask
from payloadlint.text.source import Source

# It judges what the other rules found, so it runs after them.
_LAST = "stale-suppression"
_NEEDS_HISTORY = "dead-reference"


@cache
def _rule(name: str) -> Callable[[Analysis], Iterable[Problem]]:
    module = import_module(f"payloadlint.lint.rules.{name.replace('-', '_')}")
    check: Callable[[Analysis], Iterable[Problem]] = module.check
    return check


def lint(payload: Payload, with_history: bool = False) -> list[tuple[str, Problem]]:
    """Each rule's name with a problem that it found, in the order of the text.

    Only `with_history` is git asked about the past, which is too slow for the lint before a tick.
    """
    settings = payload.settings
    left_out = {*settings.ignore} if with_history else {*settings.ignore, _NEEDS_HISTORY}
    chosen = [name for name in settings.select or data.rule_names() if name not in left_out]
    if payload.host.name == "verbatim" and all(line.block in (Block.BLANK, Block.HEADING) for line in payload.lines):
        return []  # hosts skip an empty HEARTBEAT.md or loop.md
    analysis = Analysis(payload)
    found = [(name, problem) for name in dict.fromkeys(chosen) if name != _LAST for problem in _rule(name)(analysis)]
    if suppressions := read_suppressions(payload):
        found = suppressions.remove_from(found)
        if _LAST in chosen:
            stale = [(_LAST, problem) for problem in stale_suppression.check(suppressions, chosen)]
            found += suppressions.remove_from(stale)
    for index, (name, problem) in enumerate(found):
        if name in settings.severity:
            severity: Severity = "error" if settings.severity[name] == "error" else "warning"
            found[index] = (
                name,
                problem._replace(severity=severity, in_report=problem.in_report and severity == "error"),
            )
    return sorted(found, key=lambda pair: (pair[1].span, pair[0]))


def findings_of(source: Source, part: Part, with_history: bool = False) -> list[Finding]:
    """The problems of a payload, placed in the file that holds it.

    Each has the level that it has by itself, so a status report stops no tick. Only `check` makes errors of its lines.
    """
    findings = []
    for rule, problem in lint(part.payload, with_history):
        start, end = part.outer_span(problem.span)
        fixable = part.takes_fixes and problem.fix is not None and problem.fix.safe
        message, _, advice = visible(mask(f"{problem.message}\n{problem.help}")).partition("\n")
        place = (*source.position(start), *source.position(end))
        findings.append(
            Finding(source.path, *place, rule, problem.severity, message, advice, fixable, part.job, problem.in_report)
        )
    return findings
