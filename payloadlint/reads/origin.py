"""The repository that a folder was cloned from, read from git's files, since `check` runs nothing."""

import re
from pathlib import Path
from typing import NamedTuple

from payloadlint.config.project import git_root_of

# https://host/path, ssh://git@host:22/path and git@host:path. A password before the @ is left behind.
_URL = r"(?:\w+://)?(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+/|[:/])/?(?P<name>\w[\w.-]*(?:/[\w.-]+?)+?)(?:\.git)?/?"


class Clone(NamedTuple):
    """A git repository. Its `host` and `name` are those of `origin`, and empty if that is no forge's URL."""

    host: str = ""
    name: str = ""  # such as acme/app


def clone_at(folder: str) -> Clone | None:
    root = git_root_of(folder)
    if root is None:
        return None
    try:
        config = _config_file(Path(root)).read_text("utf-8", "replace")
    except (OSError, ValueError):
        return Clone()
    url = re.fullmatch(_URL, _origin_url(config))
    return Clone(url["host"].lower(), url["name"]) if url else Clone()


def _config_file(root: Path) -> Path:
    git = root / ".git"
    if git.is_file():  # a worktree or a submodule
        git = root / git.read_text("utf-8").removeprefix("gitdir:").strip()
    if (git / "commondir").is_file():
        git /= (git / "commondir").read_text("utf-8").strip()
    return git / "config"


def _origin_url(config: str) -> str:
    import configparser

    parser = configparser.ConfigParser(
        strict=False, interpolation=None, allow_no_value=True, inline_comment_prefixes=("#", ";")
    )
    try:
        # To configparser, a deeper indent would continue the value above.
        parser.read_file(line.strip() for line in config.split("\n"))
    except configparser.Error:
        return ""
    return (parser.get('remote "origin"', "url", fallback="") or "").strip('"')
