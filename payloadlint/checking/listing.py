"""The files under a folder, less those that git ignores."""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from payloadlint.config.project import git_root_of
from payloadlint.errors import InputError
from payloadlint.system import git
from payloadlint.text.source import read_source

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Each folder with the patterns that start from it, the outermost first.
Patterns = list[tuple[str, "GitIgnoreSpec"]]
_NEVER_SEARCHED = (".git", ".hg", "node_modules", "__pycache__")


def files_under(root: str, errors: list[str]) -> list[str]:
    """List a folder's files relative to `root`, with forward slashes. `.gitignore` counts outside a repository too."""
    names = _ask_git(root, errors) if os.name == "posix" and git_root_of(root) else None
    return list(_walk(root, errors)) if names is None else names


def _ask_git(root: str, errors: list[str]) -> list[str] | None:
    listed = git.list_files(root)
    if listed is None:
        return None
    text, complaints = listed
    for folder, reason in re.findall(r"could not open directory '(.*)/': (.*)", complaints):
        errors.append(f"{folder}: cannot read it: {reason}")
    names = text.split("\0")[:-1]
    # git lists a repository inside this one as a single name.
    inner = [name for name in names if name.endswith("/")] if "/\0" in text else []
    if os.path.exists(os.path.join(git_root_of(root) or root, ".gitmodules")):
        inner += [f"{name}/" for name in names if os.access(f"{root}/{name}/.git", os.F_OK, follow_symlinks=False)]
    for folder in dict.fromkeys(os.path.normpath(name) for name in inner):
        if folder != "." and not os.path.islink(os.path.join(root, folder)):
            names += [f"{folder}/{name}" for name in files_under(os.path.join(root, folder), errors)]
    if "/pyvenv.cfg" not in text and "node_modules/" not in text:
        return names
    environments = tuple(name.removesuffix("pyvenv.cfg") for name in names if name.endswith("/pyvenv.cfg"))
    return [name for name in names if not name.startswith(environments) and "/node_modules/" not in f"/{name}"]


def _walk(root: str, errors: list[str]) -> Iterator[str]:
    real_root = os.path.realpath(root)
    pending = [("", _ignores_above(real_root))]
    while pending:
        prefix, ignores = pending.pop()
        folder = os.path.join(real_root, prefix)
        try:
            children = list(os.scandir(folder))
        except OSError as error:
            errors.append(f"{os.path.normpath(os.path.join(root, prefix))}: cannot read it: {error.strerror}")
            continue
        names = {child.name for child in children}
        if "pyvenv.cfg" in names and prefix:
            continue
        if ".gitignore" in names:
            ignores = ignores + _ignore_file(folder, ".gitignore")
        for child in children:
            if not child.is_dir(follow_symlinks=False):
                if not (ignores and matches_any(ignores, child.path)):
                    yield prefix + child.name
            elif child.name not in _NEVER_SEARCHED and not matches_any(ignores, child.path + "/"):
                pending.append((f"{prefix}{child.name}/", ignores))


def _ignores_above(folder: str) -> Patterns:
    git_root = git_root_of(folder)
    ignores: Patterns = []
    while git_root and folder != git_root:
        folder = os.path.dirname(folder)
        ignores = _ignore_file(folder, ".gitignore") + ignores
    return (_ignore_file(git_root, ".git/info/exclude") if git_root else []) + ignores


def _ignore_file(folder: str, name: str) -> Patterns:
    try:
        lines = read_source(os.path.join(folder, name), allow_mixed=True).lines
    except InputError:
        return []
    return patterns_from(folder, tuple(line for line in lines if line.strip() and not line.startswith("#")))


@cache
def patterns_from(folder: str | None, lines: tuple[str, ...]) -> Patterns:
    if folder is None or not lines:
        return []
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False  # git passes over such a line too
        return True

    return [(os.path.join(folder, ""), GitIgnoreSpec.from_lines(filter(is_valid, lines)))]


def matches_any(patterns: Patterns, path: str) -> bool:
    """Whether the patterns match an absolute path. As in .gitignore, the last one that matches decides."""
    for folder, spec in reversed(patterns):
        verdict = spec.check_file(path[len(folder) :]).include if path.startswith(folder) else None
        if verdict is not None:
            return verdict
    return False
