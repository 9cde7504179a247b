"""A suppression that no longer does anything. The engine runs it last, on what the other rules left."""

from collections.abc import Iterator

from payloadlint.config import data
from payloadlint.errors import unknown_name
from payloadlint.lint.problems import Problem
from payloadlint.lint.suppressions import Suppressions


def check(suppressions: Suppressions, rules_run: list[str]) -> Iterator[Problem]:
    for suppression in suppressions.all:
        if suppression.lapsed:
            advice = "fix what it hid and delete it, or write a suppression that holds"
            yield Problem("warning", suppression.span, f"this suppression {suppression.lapsed}", advice)
            continue
        for rule in suppression.rules:
            if rule not in data.rule_names():
                message = unknown_name("rule", rule, data.rule_names())
                yield Problem(
                    "warning", suppression.span, message, "`payloadlint explain` lists the rules; put a reason after --"
                )
            elif rule in rules_run and rule not in suppression.used and rule != "stale-suppression":
                advice = "delete it, or move it onto or just above the line that it is for"
                yield Problem("warning", suppression.span, f"this suppression of `{rule}` matches nothing", advice)
