"""How long the line of each claim has stood unchanged, according to git."""

import os
from datetime import UTC, date, datetime
from difflib import SequenceMatcher
from functools import cache, partial

from payloadlint.config.project import git_root_of
from payloadlint.lint.problems import Finding
from payloadlint.system import git
from payloadlint.text.cleaning import counted
from payloadlint.text.source import STDIN, Source


def with_ages(source: Source, findings: list[Finding]) -> list[Finding]:
    """Return these findings of one file, with an age on each claim whose lines are committed."""
    path = os.path.realpath(source.path)
    root = None if source.path == STDIN else git_root_of(os.path.dirname(path))
    if root is None:
        return findings
    committed = _committed_by_number(source, git.committed_lines(root, os.path.relpath(path, root)))
    commits_since = cache(partial(git.commits_since, root))
    aged = []
    for finding in findings:
        numbers = range(finding.line, finding.end_line + 1)
        if finding.rule == "hardcoded-state" and all(number in committed for number in numbers):
            newest = max((committed[number] for number in numbers), key=lambda line: line.time)
            if (commits := commits_since(newest.commit)) is not None:
                finding = finding._replace(unchanged_since=newest.time.date().isoformat(), unchanged_commits=commits)
                finding = finding._replace(message=f"{finding.message} ({age_in_words(finding)})")
        aged.append(finding)
    return aged


def age_in_words(finding: Finding) -> str:
    """Say the age of a finding that has one, as in `unchanged for 40 days and 71 commits`."""
    days = max(0, (datetime.now(UTC).date() - date.fromisoformat(finding.unchanged_since or "")).days)
    return f"unchanged for {counted(days, 'day')} and {counted(finding.unchanged_commits or 0, 'commit')}"


def _committed_by_number(source: Source, at_head: list[git.CommittedLine]) -> dict[int, git.CommittedLine]:
    """Match the lines of the working copy, by their numbers, to those at HEAD. A line that was edited has no match."""
    old = [line.text.lstrip("\ufeff").strip() for line in at_head]
    new = [line.strip() for line in source.lines]
    matched = {}
    for old_start, new_start, length in SequenceMatcher(None, old, new).get_matching_blocks():
        for step in range(length):
            matched[new_start + step + 1] = at_head[old_start + step]
    return matched
