"""What lies around a payload: the nearest settings file and the git root."""

import os
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

from payloadlint.config.settings import Settings, validate
from payloadlint.errors import InputError
from payloadlint.text.source import Source, naming_odd_spaces, read_source

SETTINGS_FILES = ("payloadlint.toml", "pyproject.toml")
_OUR_TABLE = r"(?m)^[ \t\xa0\[]*(?:tool\.)?payloadlint[ \t\xa0]*[\].=]"


class Project(NamedTuple):
    settings: Settings
    settings_folder: str | None  # what `include` and `exclude` are relative to
    git_root: str | None


class Projects:
    """Finds the project of a folder, reading its settings once. `config` is a settings file to use for every folder."""

    def __init__(self, config: str | None = None) -> None:
        self._known: dict[str, tuple[Project, str | None]] = {}  # with the settings file that was found
        self._chosen = None if config is None else _read_settings(config, os.getcwd()) or Settings()

    def of_folder(self, folder: str, payload: str | None = None) -> Project:
        """Return a folder's project. Its settings file must belong to this user, root or the owner of `payload`."""
        if folder not in self._known:
            self._known[folder] = self._find(folder)
        project, settings_file = self._known[folder]
        if settings_file:
            _refuse_other_owner(settings_file, payload)
        return project

    def _find(self, folder: str) -> tuple[Project, str | None]:
        git_root = git_root_of(folder)
        if self._chosen is not None:
            return Project(self._chosen, os.getcwd(), git_root), None
        for above, name in product(upwards(folder), SETTINGS_FILES):
            path = os.path.join(above, name)
            if os.path.isfile(path) and (settings := _read_settings(path, above)):
                return Project(settings, above, git_root), path
        return Project(Settings(), None, git_root), None


def _refuse_other_owner(settings_file: str, payload: str | None) -> None:
    """Settings name commands that run as this user, and anyone can leave a file in a shared folder such as /tmp."""
    owners = {os.stat(settings_file).st_uid, os.lstat(settings_file).st_uid} - {0}
    if payload and os.path.exists(payload):
        owners.discard(os.stat(payload).st_uid)
    for owner in owners:
        if owner != os.geteuid():
            raise InputError(
                f"{settings_file}: refused, because it belongs to another user (uid {owner}) and settings can run "
                "commands. It must belong to you, to root or to the payload's owner. Change its owner, or put a "
                "payloadlint.toml of your own beside the payload"
            )


def is_inside(path: str, folder: str) -> bool:
    """Whether a path, with its links followed, is among a folder's own files. Those in `.git` are not."""
    real, top = os.path.realpath(path), os.path.join(os.path.realpath(folder), "")
    return real.startswith(top) and ".git" not in real[len(top) :].split(os.sep)


def git_root_of(folder: str) -> str | None:
    return next((path for path in upwards(folder) if os.path.exists(os.path.join(path, ".git"))), None)


def upwards(folder: str) -> Iterator[str]:
    path = os.path.realpath(folder)
    yield path
    while os.path.dirname(path) != path:
        path = os.path.dirname(path)
        yield path


def load_toml(source: Source) -> dict[str, Any]:
    try:
        return tomllib.loads(source.text)
    except RecursionError:
        raise source.error(0, "invalid TOML: nested too deeply") from None
    except ValueError as error:
        place = re.search(r" \(at line (\d+), column (\d+)\)$", str(error))
        offset = source.starts[int(place[1]) - 1] + int(place[2]) - 1 if place else len(source.text)
        raise source.syntax_error(offset, f"invalid TOML: {str(error).split(' (at ')[0]}") from None


def _read_settings(path: str, folder: str) -> Settings | None:
    """Read a settings file whose relative paths start from `folder`. Return None if it has no settings of ours."""
    shared = os.path.basename(path) == "pyproject.toml"
    # A pyproject.toml without our table may be broken without that being our business.
    if shared and not re.search(_OUR_TABLE, read_source(path, allow_mixed=True).text):
        return None
    source = read_source(path)
    document = naming_odd_spaces(load_toml, source)
    tools = document.get("tool")
    table = tools.get("payloadlint") if isinstance(tools, dict) else None
    if table is None and not shared:
        table = document.get("payloadlint", document)
    if isinstance(table, dict):
        return Settings().overlaid(validate(table, partial(_place, source), folder))
    if table is not None:
        raise InputError(f"{path}: the payloadlint settings must be a table")
    return None


def _place(source: Source, key: str) -> str:
    from payloadlint.text.positions import toml_values

    for name, span in toml_values(source.text):
        if key in (name[0], *(inner for outer, inner in pairwise(name) if outer == "payloadlint")):
            return f"{source.path}:{source.row(span.start) + 1}"
    return source.path
