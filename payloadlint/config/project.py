"""What lies around a payload: the nearest settings file and the git root."""

import os
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from payloadlint.config.settings import Settings, validate
from payloadlint.errors import InputError
from payloadlint.text.source import Source, read_source


class Project(NamedTuple):
    settings: Settings
    settings_folder: str | None  # what `include` and `exclude` are relative to
    git_root: str | None


class Projects:
    """Finds the project of a folder, reading each settings file once."""

    def __init__(self) -> None:
        self._known: dict[str, Project] = {}

    def of_folder(self, folder: str) -> Project:
        if folder not in self._known:
            nearest = next(((own, path) for path in _upwards(folder) if (own := _settings_in(path))), None)
            settings, settings_folder = nearest or (Settings(), None)
            self._known[folder] = Project(settings, settings_folder, git_root_of(folder))
        return self._known[folder]


def git_root_of(folder: str) -> str | None:
    return next((path for path in _upwards(folder) if os.path.exists(os.path.join(path, ".git"))), None)


def _upwards(folder: str) -> Iterator[str]:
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
        raise source.error(offset, f"invalid TOML: {str(error).split(' (at ')[0]}") from None


def _settings_in(folder: str) -> Settings | None:
    for name in ("payloadlint.toml", "pyproject.toml"):
        path = os.path.join(folder, name)
        if not os.path.isfile(path):
            continue
        source = read_source(path)
        # Someone else's pyproject.toml may be broken without that being our business.
        if name == "pyproject.toml" and not re.search(r"(?m)^[ \t\[]*(?:tool\.)?payloadlint[ \t]*[\].=]", source.text):
            continue
        document = load_toml(source)
        tools = document.get("tool")
        table = tools.get("payloadlint") if isinstance(tools, dict) else None
        if table is None and name == "payloadlint.toml":
            table = document.get("payloadlint", document)
        if isinstance(table, dict):
            return Settings().overlaid(validate(table, partial(_place, source), folder))
        if table is not None:
            raise InputError(f"{path}: the payloadlint settings must be a table")
    return None


def _place(source: Source, key: str) -> str:
    found = re.search(rf"(?m)^[ \t]*(?:\[[\w.]*?)?{re.escape(key)}[ \t]*[=\].]", source.text)
    return f"{source.path}:{source.row(found.start()) + 1}" if found else source.path
