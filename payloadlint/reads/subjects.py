"""The query for a well-known subject, such as a PR, CI or the working tree, from rules/data/suggestions.toml."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.config.project import git_root_of
from payloadlint.payload.model import Payload
from payloadlint.shell.placeholders import PLACEHOLDER
from payloadlint.system.git import origin_url

_FORGES = ("github", "gitlab", "bitbucket", "codeberg", "gitea", "azure")
# https://host/path, ssh://git@host:22/path and git@host:path. A password before the @ is left behind.
_URL = r"(?:\w+://)?(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+/|[:/])/?(?P<name>\w[\w.-]*(?:/[\w.-]+?)+?)(?:\.git)?/?"
# `41`, and what may follow it: `, #42`, ` and 43`, ` to 44`. A number that counts something is not among them.
_JOINT = r"(?:,? (?:and|or|&|to|through) |, ?|[/–-])"
_NO_COUNT = r"(?! (?!(?:is|are|has|have|were|all|both|still|remain|need|and|or|to|through)\b|\w+(?:ed|ing)\b)[a-z])"
_NUMBERS = rf"(?P<numbers>\d+\b(?:{_JOINT}(?:[#!]\d+\b|\d+\b{_NO_COUNT}))*)"
_IN_A_REPOSITORY = r" in `?([\w.-]+/[\w.-]*\w)(?![\w/])"
_LONGEST_RANGE = 20
_LONGEST_TEXT = 400


class Suggestion(NamedTuple):
    """A command that could be a query."""

    command: str
    offset: int  # of the words that it comes from
    dependable: bool = False  # it fails only when something is wrong, and its output is short
    path: str | None = None  # the file that it shows
    built_in: bool = False  # the prompt names only its subject


def queries_about(payload: Payload, text: str, offset: int) -> list[Suggestion]:
    """The queries that are sure to answer for these words: one for each thing that they number, or else at most one."""
    if numbered := list(numbered_queries(payload, text, offset)):
        return numbered
    for entry in data.table("suggestions")["query"]:
        found = re.search(entry["about"], text[:_LONGEST_TEXT], re.IGNORECASE)
        if found and (not payload.host.is_foreign or not PLACEHOLDER.search(entry["command"])):
            suggestion = _filled(payload, entry, found.groupdict(), offset)
            return [suggestion] if suggestion else []
    return []


def numbered_queries(payload: Payload, text: str, offset: int) -> Iterator[Suggestion]:
    """A query for each PR, issue or merge request that these words name by its number."""
    if not re.search(r"\d", text):
        return
    asked: set[int] = set()  # the offsets that an earlier entry has taken
    for entry in data.table("suggestions")["numbered"]:
        for found in re.finditer(entry["about"].replace("{numbers}", _NUMBERS), text[:_LONGEST_TEXT], re.IGNORECASE):
            if found.start("numbers") in asked:
                continue
            asked.update(range(*found.span()))
            facts = found.groupdict()
            if place := re.compile(_IN_A_REPOSITORY).match(text, found.end()):
                facts["name"] = place[1]
            for number in _each_number(found["numbers"]):
                if suggestion := _filled(payload, entry, {**facts, "number": str(number)}, offset):
                    yield suggestion._replace(dependable=False) if place else suggestion  # it may be a folder


def _each_number(text: str) -> list[int]:
    """The numbers in a list such as `7, 41 to 44`."""
    numbers: list[int] = []
    for joint, digits in re.findall(r"(to|through|[–-])?[ #!]*(\d+)", text):
        if joint and 0 < int(digits) - numbers[-1] <= _LONGEST_RANGE:
            numbers += range(numbers[-1] + 1, int(digits))
        numbers.append(int(digits))
    return numbers


def _filled(payload: Payload, entry: dict[str, str], facts: dict[str, str | None], offset: int) -> Suggestion | None:
    """An entry's command for this repository, or None if the repository is on another forge."""
    needs = entry.get("needs")
    name = facts.get("name") or facts.get("name2")
    root = git_root_of(payload.cwd) if needs else None
    if needs in _FORGES and root and not name and (origin := re.fullmatch(_URL, origin_url(root) or "")):
        host = origin["host"].lower()
        if any(forge in host for forge in _FORGES) and needs not in host:
            return None
        # Any other host may be an ssh alias, which the client can resolve and we cannot.
        name = origin["name"] if host == f"{needs}.com" else None
    command = entry["command"].format_map({**facts, "repo": f" -R {name}" if name else ""})
    is_known = bool(name) or (needs == "git" and root is not None)
    return Suggestion(command, offset, dependable=is_known and "doubtful" not in entry, built_in=True)


def progress_of(payload: Payload) -> str | None:
    """A command for the `progress` setting. Only for a queue of PRs is it plain what finished work looks like."""
    listing = next((query.command for query in payload.queries if query.command.startswith("gh pr list")), None)
    if listing is None:
        return None
    repository = re.search(r" (?:-R|--repo) [\w./<>-]+", listing)
    merged = "--state merged --search sort:updated-desc --limit 100 --json number --jq '.[].number'"
    return f"gh pr list{repository[0] if repository else ''} {merged}"
