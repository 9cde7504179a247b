"""The query for a well-known subject, such as a PR, CI or the working tree."""

import re
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.config.project import git_root_of
from payloadlint.lint.reads.origin import origin_of
from payloadlint.payload.model import Payload
from payloadlint.shell.placeholders import PLACEHOLDER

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
        dependable = needs == "git" and git_root_of(payload.cwd) is not None
        if needs in _FORGES and not name and (origin := origin_of(payload.cwd)):
            if any(forge in origin.host for forge in _FORGES) and needs not in origin.host:
                return None
            # Any other host may be an ssh alias, which the client can resolve and we cannot.
            name = origin.name if origin.host == f"{needs}.com" else None
        facts["repo"] = f" -R {name}" if name else ""
        several = entry["several"].format_map(facts) if "several" in entry else None
        return Read(entry["command"].format_map(facts), offset, dependable or bool(name), several)
    return None
