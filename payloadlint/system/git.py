"""Questions for git, asked so that no program from the repository's own configuration runs."""

import os
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from subprocess import CompletedProcess

_TIMEOUT, _TIMEOUT_TO_LIST = 5, 120  # seconds
# With no protocol allowed, a partial clone cannot start a transport to fetch what it lacks, in any version of git.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")


class CommittedLine(NamedTuple):
    """A line of a file at HEAD, with the commit that last changed it."""

    text: str
    commit: str
    time: datetime


class Removal(NamedTuple):
    """The commit that took a path away. `new_path` is empty unless the file lives on under that name."""

    commit: str
    new_path: str


@lru_cache(maxsize=64)
def origin_url(root: str) -> str | None:
    """The address of the remote `origin`, or None if there is none or git cannot say."""
    return _ask(root, "config", "--local", "--includes", "--get", "remote.origin.url").strip() or None


def committed_lines(root: str, path: str) -> list[CommittedLine]:
    """The lines of a file at HEAD. There are none if git cannot say, or has only part of the history."""
    if _ask(root, "rev-parse", "--is-shallow-repository").strip() != "false":
        return []
    # Blaming the working copy instead of HEAD would run the repository's filters on it.
    blame = _ask(root, "blame", "--no-textconv", "--no-ignore-revs-file", "-w", "--line-porcelain", "HEAD", "--", path)
    entries = re.findall(
        r"(?m)^([0-9a-f]{40,64}) .*\n(?:[^\t].*\n)*?committer-time (\d{1,11})\n(?:[^\t].*\n)*\t(.*)", blame
    )
    return [CommittedLine(text, commit, datetime.fromtimestamp(int(time), UTC)) for commit, time, text in entries]


def commits_since(root: str, commit: str) -> int | None:
    """How many commits HEAD has that this one has not, or None if git cannot say."""
    count = _ask(root, "rev-list", "--count", f"{commit}..HEAD", "--").strip()
    return int(count) if count else None


def files_at_head(root: str) -> list[str]:
    """The path of every committed file, from the root."""
    return _ask(root, "ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0")[:-1]


def is_ignored(root: str, path: str) -> bool:
    return bool(_ask(root, "check-ignore", "--no-index", "--", f"./{path}"))


def files_mentioning(root: str, text: str) -> list[str]:
    """The committed text files that hold this text."""
    found = _ask(
        root, "grep", "--no-textconv", "--no-recurse-submodules", "--no-color", "-IlzF", "-e", text, "HEAD", "--"
    )
    return [name.removeprefix("HEAD:") for name in found.split("\0")[:-1]]


def removal_of(root: str, path: str) -> Removal | None:
    """How a file went, if the last commit that touched its path deleted or renamed it. Later renames are followed."""
    first, seen = None, set()
    while path and path not in seen and (removal := _last_removal(root, path)):
        seen.add(path)
        first, path = first or removal, removal.new_path
    return first and first._replace(new_path=path)


def _last_removal(root: str, path: str) -> Removal | None:
    commit = _ask(root, "rev-list", "-1", "HEAD", "--", f":(literal){path}").strip()
    if not commit:
        return None
    flags = ("-r", "-z", "-M", "--no-commit-id", "--name-status", "--diff-filter=DR", "--no-textconv", "--no-ext-diff")
    fields = iter(_ask(root, "diff-tree", *flags, commit, "--").split("\0")[:-1])
    for status in fields:
        old, new = next(fields), next(fields) if status.startswith("R") else ""
        if old == path:
            return Removal(commit, new)
    return None


def list_files(root: str) -> tuple[str, str] | None:
    """Return the names of the files that git tracks or would track, each ending in NUL, and what git complained of."""
    done = _run(root, ("ls-files", "-z", "--cached", "--others", "--exclude-standard"), _TIMEOUT_TO_LIST)
    return (os.fsdecode(done.stdout), os.fsdecode(done.stderr)) if done else None


def _ask(root: str, *arguments: str) -> str:
    """What git prints in this repository, which is nothing if git is absent or fails."""
    done = _run(root, arguments, _TIMEOUT)
    return done.stdout.decode(errors="replace") if done else ""


def _run(root: str, arguments: tuple[str, ...], timeout: float) -> "CompletedProcess[bytes] | None":
    """Pass no subcommand that reads the contents of the working copy, as `status` does: that can start a filter."""
    import subprocess

    # Inside a commit hook, variables such as GIT_DIR would point git at another repository.
    environment = {name: value for name, value in os.environ.items() if not re.match("GIT_(?!CONFIG_)", name)}
    command = ["git", *_OPTIONS, "-C", root, *arguments]
    try:
        return subprocess.run(
            command, env=environment | _ENVIRONMENT, input=b"", capture_output=True, timeout=timeout, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
