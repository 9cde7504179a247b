"""The files to check in a folder."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from payloadlint.config.project import Projects
from payloadlint.errors import InputError
from payloadlint.hosts.containers import CONTAINERS
from payloadlint.hosts.table import VERBATIM, host_of, slashed
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.parser import read_blocks
from payloadlint.text.source import read_source

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NEVER_SEARCHED = {".git", ".hg", "node_modules", "__pycache__"}
_PAYLOAD_NAME = r"(?:/|\.)payload\.md$|/payloads/(?:.+/)?(?!(?i:readme)\.md$)[^/]+\.md$"
_Ignores = list[tuple[str, "GitIgnoreSpec"]]


class Target(NamedTuple):
    path: str
    named: bool = True  # a file that was only come across may turn out to hold no prompt


def find_targets(paths: Iterable[str], projects: Projects, unreadable: list[str]) -> list[Target]:
    targets: dict[str, Target] = {}
    for path in paths:
        found = _search(path, projects, unreadable) if os.path.isdir(path) else [Target(path)]
        for target in found:
            targets.setdefault(os.path.abspath(target.path), target)
    return list(targets.values())


def _search(root: str, projects: Projects, unreadable: list[str]) -> Iterator[Target]:
    real_root, git_root = os.path.realpath(root), projects.of_folder(root).git_root
    # Folders above the repository, or above those that were named, say nothing about its files.
    named = real_root if os.path.isabs(root) else os.path.commonpath([os.getcwd(), real_root])
    base = os.path.dirname(git_root or named)
    pending = [(root, _ignores_above(real_root, git_root))]
    while pending:
        folder, ignores = pending.pop()
        real = os.path.realpath(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            project = projects.of_folder(folder)
        except OSError as error:
            unreadable.append(f"{folder}: cannot read it: {error.strerror}")
            continue
        except InputError as error:
            unreadable.append(str(error))
            continue
        names = {entry.name for entry in entries}
        if "pyvenv.cfg" in names and folder != root:
            continue
        ignores = ignores + _ignore_file(real, ".gitignore")
        excludes, includes = (
            _patterns(project.settings_folder, patterns)
            for patterns in (project.settings.exclude, project.settings.include)
        )
        below = []
        for entry in entries:
            path, whole = os.path.normpath(entry.path), os.path.join(real, entry.name)
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NEVER_SEARCHED and not _matches(ignores + excludes, whole + "/"):
                    below.append((path, ignores))
            elif entry.is_file() and not _matches(ignores + excludes, whole):
                if _matches(includes, whole) or re.search(
                    _PAYLOAD_NAME, whole[len(base.rstrip(os.sep)) :].replace(os.sep, "/")
                ):
                    yield Target(path)
                elif _may_hold_prompts(path):
                    yield Target(path, named=False)
        pending += reversed(below)


def _may_hold_prompts(path: str) -> bool:
    whole = slashed(path)
    if any(container.searched and re.search(container.searched, whole) for container in CONTAINERS):
        return True
    return path.endswith((".md", ".markdown")) and (host_of(path) == VERBATIM or _reads_as_payload(path))


def _reads_as_payload(path: str) -> bool:
    """Markdown with our front matter key, or with a frame outside fences."""
    try:
        source = read_source(path)
    except InputError:
        return False
    if not re.search(r"(?i)payloadlint|last.action.timestamp|cycle|consecutive.no", source.text):
        return False
    try:
        front_matter = find_front_matter(source)
    except InputError:
        return True  # it has our key, and checking it will say what is wrong
    *_, frame = read_blocks(source, front_matter.end_row)
    return front_matter.own is not None or len({field.name for field in frame}) > 1


def _ignores_above(folder: str, git_root: str | None) -> _Ignores:
    ignores: _Ignores = []
    while git_root and folder != git_root:
        folder = os.path.dirname(folder)
        ignores = _ignore_file(folder, ".gitignore") + ignores
    return (_ignore_file(git_root, ".git/info/exclude") if git_root else []) + ignores


def _ignore_file(folder: str, name: str) -> _Ignores:
    try:
        lines = read_source(os.path.join(folder, name)).lines
    except InputError:
        return []
    return _patterns(folder, tuple(line for line in lines if line.strip() and not line.startswith("#")))


@cache
def _patterns(folder: str | None, lines: tuple[str, ...]) -> _Ignores:
    if folder is None or not lines:
        return []
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False  # git passes over such a line too
        return True

    return [(folder, GitIgnoreSpec.from_lines(filter(is_valid, lines)))]


def _matches(ignores: _Ignores, path: str) -> bool:
    for folder, spec in reversed(ignores):
        verdict = spec.check_file(path[len(folder.rstrip(os.sep)) + 1 :]).include
        if verdict is not None:
            return verdict
    return False
