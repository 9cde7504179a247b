"""Findings for a terminal, for programs, for GitHub's log and for code scanning."""

import json
import os
import unicodedata
from typing import Any, NamedTuple

from click import style

from payloadlint import __version__
from payloadlint.config import data
from payloadlint.config.project import git_root_of
from payloadlint.lint.problems import Finding
from payloadlint.text.cleaning import visible
from payloadlint.text.masking import mask
from payloadlint.text.source import Source

_CONTEXT = 80  # characters shown on each side of a finding in a long line
_MOST_LINES = 3


class Shown(NamedTuple):
    """A finding with its source lines, each split into before, at fault and after."""

    finding: Finding
    lines: tuple[tuple[str, str, str], ...]


def shown(source: Source, finding: Finding) -> Shown:
    pieces = []
    for number in range(finding.line, min(finding.end_line, finding.line + _MOST_LINES - 1) + 1):
        text = source.lines[number - 1]
        start = finding.column - 1 if number == finding.line else len(text) - len(text.lstrip())
        end = finding.end_column - 1 if number == finding.end_line else len(text)
        # Wider than what is shown, so that a secret on the edge is still whole when it is masked.
        pieces.append((text[max(0, start - 400) : start], text[start : min(end, start + 600)], text[end : end + 400]))
    return Shown(finding, tuple(pieces))


def one_line(text: str) -> str:
    return visible(text).replace("\n", "\ufffd")


def as_text(item: Shown) -> str:
    """With colour codes, which click drops when they are not wanted."""
    finding = item.finding
    colour = "red" if finding.severity == "error" else "yellow"
    place = one_line(f"{finding.path}:{finding.line}:{finding.column}:")
    job = f" (job: {one_line(finding.job[:80])})" if finding.job else ""
    label = style(f"{finding.severity}[{finding.rule}]", fg=colour, bold=True)
    lines = [f"{style(place, bold=True)} {label} {finding.message}{job}"]
    gutter = len(str(finding.line + len(item.lines))) + 2
    for number, pieces in enumerate(item.lines, finding.line):
        before, fault, after = _clipped(pieces)
        underline = style("^" * max(1, _width(fault)), fg=colour, bold=True)
        lines += [
            f"{number:>{gutter}} | {before}{fault}{after}".rstrip(),
            f"{'':>{gutter}} | {' ' * _width(before)}{underline}",
        ]
    fixable = " (--fix does this)" if finding.fixable else ""
    return "\n".join([*lines, f"{'':>{gutter}} = {style('help:', fg='cyan')} {finding.help}{fixable}", ""])


def _clipped(pieces: tuple[str, ...]) -> tuple[str, str, str]:
    before, fault, after = (visible(mask(piece)).replace("\t", "    ") for piece in pieces)
    before = "…" + before[-_CONTEXT:] if len(before) > _CONTEXT else before
    if len(fault) > 2 * _CONTEXT:
        return before, fault[: 2 * _CONTEXT], "…"
    return before, fault, after[:_CONTEXT] + "…" if len(after) > _CONTEXT else after


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.category(char) in ("Mn", "Cf") else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def as_json(findings: list[Finding], files: int) -> str:
    entries = [{key: value for key, value in finding._asdict().items() if value is not None} for finding in findings]
    return json.dumps({"version": 1, "files": files, "findings": entries})


def _with_job(finding: Finding) -> str:
    return finding.message + (f" (job: {one_line(finding.job)})" if finding.job else "")


def as_github(finding: Finding) -> str:
    def escaped(text: str) -> str:
        # The runner also obeys its older `##[command]` form, anywhere in a line.
        return visible(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")).replace("##[", "## [")

    properties: dict[str, object] = {"file": _relative(finding.path), "line": finding.line, "endLine": finding.end_line}
    if finding.line == finding.end_line:
        properties |= {"col": finding.column, "endColumn": finding.end_column}
    properties["title"] = finding.rule
    written = ",".join(
        f"{key}={escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{finding.severity} {written}::{escaped(_with_job(finding))}%0A{escaped(finding.help)}"


def as_sarif(findings: list[Finding], errors: list[str]) -> str:
    rules = data.rule_names()
    driver = {"name": "payloadlint", "version": __version__, "rules": [_sarif_rule(name) for name in rules]}
    notes = [{"level": "error", "message": _sarif_text(error)} for error in errors]
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": notes}],
        "results": [_sarif_result(finding, rules.index(finding.rule)) for finding in findings],
    }
    return json.dumps({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _sarif_rule(name: str) -> dict[str, Any]:
    page, summary = data.rule_page(name), data.rule_summary(name)
    return {
        "id": name,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": summary},
        "help": {"text": summary, "markdown": page},
    }


def _sarif_text(text: str) -> dict[str, str]:
    """Brackets would make a link, and braces a placeholder."""
    return {
        "text": text.translate({ord("\\"): "\\\\", ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})
    }


def _sarif_result(finding: Finding, rule_index: int) -> dict[str, Any]:
    from urllib.parse import quote

    region = {
        "startLine": finding.line,
        "startColumn": finding.column,
        "endLine": finding.end_line,
        "endColumn": finding.end_column,
    }
    location = {"artifactLocation": {"uri": quote(os.fsencode(_relative(finding.path)))}, "region": region}
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _sarif_text(f"{_with_job(finding)}. Help: {finding.help}"),
        "locations": [{"physicalLocation": location}],
    }


def _relative(path: str) -> str:
    """From the repository's root, with links resolved, as GitHub wants it."""
    real = os.path.realpath(path)
    root = git_root_of(os.path.dirname(real)) or os.getcwd()
    return (os.path.relpath(real, root) if real.startswith(os.path.join(root, "")) else path).replace(os.sep, "/")
