"""The prompt has the agent read or run something that is proven to be gone."""

import os
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice

from payloadlint.config.project import git_root_of, upwards
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.payload.model import Payload
from payloadlint.text.source import STDIN, Span

_MOST_PLACES = 1000
# A relative path with an ending, or any that starts with `./`. No part of a URL, a glob or a variable is one.
_PATH = r"""(?x) (?<![^\s`*"'(\[@!]) (?<![\w*]@)
    (?: \./(?P<dotted>[\w./-]{0,200}\w) | (?P<path>[\w.][\w./-]{0,200}\.[A-Za-z]\w{0,7}) ) (?![\w/*{<$-]|\.\w)"""
_TARGET = r"""(?x) (?<![\w/-]) (?: make\ (?!(?:sure|an?|the|it)\ )(?P<make>[A-Za-z][\w-]*+)(?![=/:]|\.\w)
    | p?npm\ run\ (?P<npm>[A-Za-z](?:[\w:.-]*\w)?+) ) (?![:-]?[<{$*])"""


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    text = payload.source.text
    paths = list(islice(re.compile(_PATH).finditer(text, payload.body_start), _MOST_PLACES))
    has_targets = "make " in text or "npm run " in text
    if payload.source.path == STDIN or not (paths or has_targets):
        return
    folders = _folders(payload)
    root = git_root_of(folders[0])
    missing = [path for path in paths if root and not _is_in_any(folders, path["dotted"] or path["path"])]
    if has_targets:
        missing += _missing_targets(folders, text)
    if missing:
        # Most prompts name nothing that is missing, and are spared the import.
        from payloadlint.lint.rules._proof_of_absence import ProofOfAbsence

        yield from ProofOfAbsence(analysis, folders, root).problems([_named(match) for match in missing])


def _missing_targets(folders: list[str], text: str) -> list[re.Match[str]]:
    from payloadlint.reads.manifests import manifest_lacking

    lacking = cache(partial(manifest_lacking, folders))
    targets = islice(re.finditer(_TARGET, text), _MOST_PLACES)
    return [each for each in targets if lacking(each.lastgroup or "", each["make"] or each["npm"])]


def _named(match: re.Match[str]) -> tuple[str, Span]:
    group = match.lastgroup or ""
    return group, Span(*match.span(group))


def _folders(payload: Payload) -> list[str]:
    """The folders from which a relative path may start: the prompt's, those above it in its project, and `cwd`."""
    above = list(upwards(os.path.dirname(payload.source.path) or "."))
    project = os.path.realpath(payload.project_folder)
    inside = above[: above.index(project) + 1] if project in above else above[:1]
    return list(dict.fromkeys([*inside, os.path.realpath(payload.cwd)]))


def _is_in_any(folders: list[str], path: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, path)) for folder in folders)
