"""The query for a well-known subject, such as a PR, CI or the working tree."""

import re
from functools import lru_cache
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.payload.model import Payload
from payloadlint.reads.origin import Clone, clone_at
from payloadlint.shell.placeholders import PLACEHOLDER
from payloadlint.text.source import Source

_FORGES = ("github", "gitlab", "bitbucket", "codeberg", "gitea", "azure")


class Read(NamedTuple):
    """A command that could be a query."""

    command: str
    offset: int  # of the words that it comes from
    dependable: bool = False  # it fails only when something is wrong, and its output is short
    several: str | None = None  # the one command for many such things


def read_about(payload: Payload, words: str, offset: int) -> Read | None:
    """The query that is sure to answer for these words, if there is one."""
    for entry in data.table("suggestions")["query"]:
        found = re.search(entry["about"], words[:400], re.IGNORECASE)
        if found is None or (payload.host.name != "payloadlint" and PLACEHOLDER.search(entry["command"])):
            continue
        facts, needs = found.groupdict(), entry.get("needs")
        name = facts.get("name") or facts.get("name2")
        clone = _clone_of(payload.source, payload.cwd) if needs else None
        if needs in _FORGES and clone and not name:
            if any(forge in clone.host for forge in _FORGES) and needs not in clone.host:
                return None
            # Any other host may be an ssh alias, which the client can resolve and we cannot.
            name = clone.name if clone.host == f"{needs}.com" else None
        dependable = bool(name) or (needs == "git" and clone is not None)
        facts["repo"] = f" -R {name}" if name else ""
        several = entry["several"].format_map(facts) if "several" in entry else None
        return Read(entry["command"].format_map(facts), offset, dependable, several)
    return None


@lru_cache(maxsize=1)
def _clone_of(source: Source, cwd: str) -> Clone | None:
    """Looked up once for all the claims of a text, and afresh for the next text."""
    return clone_at(cwd)


def progress_of(payload: Payload) -> str | None:
    """A `progress` command. Only for a queue of PRs is it plain what finished work looks like."""
    listing = next((query.command for query in payload.queries if query.command.startswith("gh pr list")), None)
    if listing is None:
        return None
    repository = re.search(r" (?:-R|--repo) [\w./<>-]+", listing)
    merged = "--state merged --search sort:updated-desc --limit 100 --json number --jq '.[].number'"
    return f"gh pr list{repository[0] if repository else ''} {merged}"
