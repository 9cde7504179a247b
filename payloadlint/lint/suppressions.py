"""Reads `<!-- payloadlint: ignore RULE -->` comments, and decides whether their conditions still hold."""

import os
import re
from dataclasses import dataclass, field
from datetime import date

from payloadlint.config.project import is_inside
from payloadlint.errors import InputError
from payloadlint.lint.problems import Problem
from payloadlint.payload.comments import directives
from payloadlint.payload.model import Block, Payload
from payloadlint.text.source import Span, read_source

_DIRECTIVE = r"""(?x) ignore(?P<file>-file)?
    (?P<rules>(?:[ ,:]++(?!until\b|while\b)[a-zA-Z][\w-]*+)*+)
    (?P<conditions>(?:[ ,]++(?:until[ ]\S++|while[ ](?:"[^"]++"|\S++)[ ]contains[ ]["“'].+?["”'](?=\ until|\ --|$)))*)
    (?:[ ]?(?:--|—|:|\(|-[ ]).*)?"""
_OWN_COMMENT = r"<!--payloadlint:(?:(?!-->|<!--).)*+-->"


@dataclass
class Suppression:
    span: Span
    rules: list[str]  # none: every rule
    rows: range | None  # None: the whole file
    lapsed: str | None  # why it does not hold
    used: set[str] = field(default_factory=set)


class Suppressions:
    def __init__(self, payload: Payload, suppressions: list[Suppression]) -> None:
        self.all = suppressions
        self._row = payload.source.row
        self._by_place: dict[tuple[int | None, str], list[Suppression]] = {}
        for each in suppressions:
            if each.lapsed:
                continue
            for row in each.rows or [None]:
                for rule in each.rules or [""]:
                    self._by_place.setdefault((row, rule), []).append(each)

    def remove_from(self, found: list[tuple[str, Problem]]) -> list[tuple[str, Problem]]:
        kept = []
        for rule, problem in found:
            rows = [None, *range(self._row(problem.span.start), self._row(problem.span.end) + 1)]
            covering = [
                suppressions[0]
                for row in rows
                for name in (rule, "")
                if (suppressions := self._by_place.get((row, name)))
            ]
            for each in covering:
                each.used.add(rule)
            if not covering:
                kept.append((rule, problem))
        return kept


def read_suppressions(payload: Payload) -> Suppressions | None:
    comments = directives(payload)
    if not comments:
        return None
    # For each row, the next one that has something on it; and for a query's first row, its last.
    filled = list(range(len(payload.lines) + 1))
    for row in reversed(range(len(payload.lines))):
        if payload.lines[row].block is Block.BLANK:
            filled[row] = filled[row + 1]
    query_ends = {query.line - 1: payload.source.row(query.span.end) for query in payload.queries}
    evidence: dict[str, str] = {}
    suppressions = []
    for span, text in comments:
        directive = re.fullmatch(_DIRECTIVE, text[:2000])
        rules = re.findall(r"[\w-]+", directive["rules"]) if directive else []
        if directive is None or not (rules or directive["file"]):
            suppressions.append(Suppression(span, [], None, "is not of the form `ignore RULE` or `ignore-file RULE`"))
            continue
        row = payload.source.row(span.start)
        target = filled[row]
        rows = None if directive["file"] else range(max(row, target - 8), query_ends.get(target, target) + 1)
        suppressions.append(Suppression(span, rules, rows, _why_lapsed(directive["conditions"], payload, evidence)))
    return Suppressions(payload, suppressions)


def _why_lapsed(conditions: str, payload: Payload, evidence: dict[str, str]) -> str | None:
    proof = re.search(r"""while ("[^"]+"|\S+) contains ["“'](.+)["”']""", conditions)
    if until := re.search(r"until ([^\s,]+)", conditions.replace(proof[0], "") if proof else conditions):
        try:
            if date.today() > date.fromisoformat(until[1]):
                return f"expired on {until[1]}"
        except ValueError:
            return f"has no valid date in `until {until[1][:20]}`; write YYYY-MM-DD"
    if proof is None:
        return None
    name = proof[1].strip('"')
    path = os.path.join(payload.cwd, name)
    # A payload chooses its own `cwd`, so that alone would let it ask about any file on the machine.
    if not (is_inside(path, payload.cwd) and is_inside(path, payload.project_folder)):
        return f"rests on {name}, which is outside the payload's working folder or its project"
    if not os.path.isfile(path):
        return f"has lost its evidence: there is no file {name}"
    try:
        if path not in evidence:
            # In its own file, a suppression would be its own evidence.
            evidence[path] = re.sub(_OWN_COMMENT, "", "".join(read_source(path).text.split()))
    except InputError:
        return f"has lost its evidence: {name} is not readable text of at most 1 MiB"
    if "".join(proof[2].replace('\\"', '"').split()) not in evidence[path]:
        return f'has lost its evidence: {name} does not contain "{proof[2][:60]}"'
    return None
