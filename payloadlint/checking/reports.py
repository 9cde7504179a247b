"""Findings for a terminal, for programs, for GitHub's log and for code scanning."""

import json
import os
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

from click import style

from payloadlint import __version__
from payloadlint.config import data
from payloadlint.config.project import git_root_of
from payloadlint.lint.problems import Finding
from payloadlint.text.cleaning import one_line, visible, without_ci_commands
from payloadlint.text.masking import mask
from payloadlint.text.source import Source

_CONTEXT = 80  # characters shown on each side of a finding in a long line
_MOST_LINES = 3
_BLOCK_GAP = 2  # lines between two findings of one block, such as a blank one and a heading
_REPORT_HELP = "move it to a file that the agent reads on each tick, or ask for each fact with a query"


class Shown(NamedTuple):
    """A finding with its source lines, each split into the text before the fault, the fault and the text after it."""

    finding: Finding
    lines: tuple[tuple[str, str, str], ...]


def shown(source: Source, finding: Finding) -> Shown:
    """Prepare a finding for `check`, where every line of a status report is an error."""
    if finding.in_report:
        finding = finding._replace(severity="error")
    pieces = []
    for number in range(finding.line, min(finding.end_line, finding.line + _MOST_LINES - 1) + 1):
        text = source.lines[number - 1]
        start = finding.column - 1 if number == finding.line else len(text) - len(text.lstrip())
        end = finding.end_column - 1 if number == finding.end_line else len(text)
        # Wider than what is shown, so that a secret on the edge is still whole when it is masked.
        pieces.append((text[max(0, start - 400) : start], text[start : min(end, start + 600)], text[end : end + 400]))
    return Shown(finding._replace(job=finding.job and mask(finding.job)), tuple(pieces))


def as_concise(finding: Finding) -> str:
    """Format a finding as one line, with colour codes that click drops when they are not wanted."""
    place = one_line(f"{finding.path}:{finding.line}:{finding.column}:")
    job = f" (job: {one_line(finding.job[:80])})" if finding.job else ""
    label = _coloured(f"{finding.severity}[{finding.rule}]", finding)
    return f"{style(without_ci_commands(place), bold=True)} {label} {finding.message}{job}"


def _coloured(text: str, finding: Finding) -> str:
    return style(text, fg="red" if finding.severity == "error" else "yellow", bold=True)


def in_blocks(items: list[Shown]) -> list[list[Shown]]:
    """Group what is one thing to mend: the lines of a status report, or neighbouring `hardcoded-state` warnings."""
    blocks: list[list[Shown]] = []
    run: list[Shown] = []
    reports: dict[tuple[str, str | None], list[Shown]] = {}
    for item in items:
        if item.finding.in_report:
            report = reports.setdefault((item.finding.path, item.finding.job), [])
            if not report:
                blocks.append(report)
            report.append(item)
        elif (item.finding.rule, item.finding.severity) != ("hardcoded-state", "warning"):
            blocks.append([item])
        elif run and _are_neighbours(run[-1].finding, item.finding):
            run.append(item)
        else:
            run = [item]
            blocks.append(run)
    return blocks


def _are_neighbours(above: Finding, below: Finding) -> bool:
    return (above.path, above.job) == (below.path, below.job) and below.line - above.end_line <= _BLOCK_GAP + 1


def as_text(item: Shown) -> str:
    return block_as_text([item])


def block_as_text(block: list[Shown]) -> str:
    finding, last = block[0].finding, block[-1].finding.end_line
    if len(block) > 1:
        reach = f"lines {finding.line} to {last} state" if last > finding.line else "this line states"
        finding = finding._replace(message=f"{reach} {len(block)} things that can change")
        if finding.in_report:
            finding = finding._replace(message=f"a status report: {finding.message}", help=_REPORT_HELP)
        if aged := [item.finding for item in block if item.finding.unchanged_since]:
            from payloadlint.checking.age import age_in_words

            oldest = max(aged, key=lambda each: each.unchanged_commits or 0)
            finding = finding._replace(message=f"{finding.message} (the oldest is {age_in_words(oldest)})")
    gutter = len(str(last + 1)) + 2
    lines = [as_concise(finding)]
    for item in block[:_MOST_LINES]:
        for number, pieces in enumerate(item.lines, item.finding.line):
            before, fault, after = _clipped(pieces)
            lines.append(f"{number:>{gutter}} | {before}{fault}{after}".rstrip())
            lines.append(f"{'':>{gutter}} | {' ' * _width(before)}{_coloured('^' * max(1, _width(fault)), finding)}")
    if len(block) > _MOST_LINES:
        lines.append(f"{'':>{gutter}} | … and {len(block) - _MOST_LINES} more, which --format concise lists")
    fixable = " (--fix does this)" if finding.fixable else ""
    return "\n".join([*lines, f"{'':>{gutter}} = {style('help:', fg='cyan')} {finding.help}{fixable}", ""])


def _clipped(pieces: tuple[str, ...]) -> tuple[str, str, str]:
    before, fault, after = (visible(piece).replace("\t", "    ") for piece in _masked(pieces))
    before = "…" + before[-_CONTEXT:] if len(before) > _CONTEXT else before
    if len(fault) > 2 * _CONTEXT:
        return before, fault[: 2 * _CONTEXT], "…"
    return before, fault, after[:_CONTEXT] + "…" if len(after) > _CONTEXT else after


def _masked(pieces: tuple[str, ...]) -> tuple[str, str, str]:
    """Mask the line as a whole, since the words at fault may be only a part of a secret."""
    line = mask("".join(pieces))
    before, fault, after = map(mask, pieces)
    return (before, fault, after) if before + fault + after == line else ("", line, "")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.category(char) in ("Mn", "Cf") else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def as_json(findings: list[Finding], files: int, hidden: int) -> str:
    listed = [{key: value for key, value in finding._asdict().items() if value is not None} for finding in findings]
    for each in listed:
        if not each["in_report"]:
            del each["in_report"]
    return json_report({"findings": listed}, files, hidden)


def json_report(body: dict[str, Any], files: int, hidden: int) -> str:
    return _dumped({"version": 1, "files": files, **({"hidden": hidden} if hidden else {}), **body})


def _dumped(document: dict[str, Any]) -> str:
    # GitHub's runner obeys `##[command]` anywhere in a line. The escape changes nothing for a JSON parser.
    return json.dumps(document).replace("##[", "#\\u0023[")


def _tallies(findings: list[Finding]) -> list[dict[str, Any]]:
    """Count the findings of each rule, the commonest rule first."""
    counts = Counter(sorted(finding.rule for finding in findings))
    errors = Counter(finding.rule for finding in findings if finding.severity == "error")
    fixable = Counter(finding.rule for finding in findings if finding.fixable)
    return [
        {"rule": rule, "count": count, "errors": errors[rule], "fixable": fixable[rule]}
        for rule, count in counts.most_common()
    ]


def statistics_json(findings: list[Finding], files: int, hidden: int) -> str:
    return json_report({"statistics": _tallies(findings)}, files, hidden)


def as_statistics(findings: list[Finding]) -> list[str]:
    lines = []
    for tally in _tallies(findings):
        counts = {"error": tally["errors"], "warning": tally["count"] - tally["errors"], "fixable": tally["fixable"]}
        detail = ", ".join(f"{name}: {count}" for name, count in counts.items() if count)
        lines.append(f"{tally['count']:>{len(str(len(findings)))}}  {tally['rule']:<20}  {detail}")
    return lines


def _with_job(finding: Finding) -> str:
    return finding.message + (f" (job: {one_line(finding.job)})" if finding.job else "")


def as_github(finding: Finding) -> str:
    def escaped(text: str) -> str:
        return without_ci_commands(visible(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")))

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
    notes = [{"level": "error", "message": _sarif_text(one_line(mask(error)))} for error in errors]
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": notes}],
        "results": [_sarif_result(finding, rules.index(finding.rule)) for finding in findings],
    }
    return _dumped({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _sarif_rule(name: str) -> dict[str, Any]:
    page, summary = data.rule_page(name), data.rule_summary(name)
    return {
        "id": name,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": summary},
        "help": {"text": summary, "markdown": page},
    }


def _sarif_text(text: str) -> dict[str, str]:
    """Escape brackets and braces, which SARIF would read as a link and a placeholder."""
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
    """Return a path from the repository's root, with links resolved, as GitHub wants it."""
    real = os.path.realpath(path)
    root = git_root_of(os.path.dirname(real)) or os.getcwd()
    return (os.path.relpath(real, root) if real.startswith(os.path.join(root, "")) else path).replace(os.sep, "/")
