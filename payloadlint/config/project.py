"""What lies around a payload: the nearest settings file and the git root."""

import os
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from payloadlint.config.settings import Settings, validate
from payloadlint.errors import InputError
from payloadlint.text.source import Source, decode, naming_odd_spaces, read_bytes

SETTINGS_FILES = ("payloadlint.toml", "pyproject.toml")


class Project(NamedTuple):
    settings: Settings
    settings_folder: str | None  # what `include` and `exclude` are relative to
    git_root: str | None


class Projects:
    """Finds the project of a folder, reading each settings file once. `config` is a file that stands for them all."""

    def __init__(self, config: str | None = None) -> None:
        self._known: dict[str, Project] = {}
        self._chosen = None if config is None else _read_settings(config, os.getcwd()) or Settings()

    def of_folder(self, folder: str) -> Project:
        if folder not in self._known:
            if self._chosen is None:
                nearest = next(((own, path) for path in upwards(folder) if (own := _settings_in(path))), None)
            else:
                nearest = self._chosen, os.getcwd()
            settings, settings_folder = nearest or (Settings(), None)
            self._known[folder] = Project(settings, settings_folder, git_root_of(folder))
        return self._known[folder]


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
        raise source.error(offset, f"invalid TOML: {str(error).split(' (at ')[0]}") from None


def _settings_in(folder: str) -> Settings | None:
    paths = filter(os.path.isfile, (os.path.join(folder, name) for name in SETTINGS_FILES))
    return next(filter(None, (_read_settings(path, folder) for path in paths)), None)


def _read_settings(path: str, folder: str) -> Settings | None:
    """`folder` is what the paths in it start from."""
    shared = os.path.basename(path) == "pyproject.toml"
    raw = read_bytes(path)
    # Someone else's pyproject.toml may be broken without that being our business.
    if shared and b"payloadlint" not in raw.replace(b"\0", b""):
        return None
    source = decode(raw, path)
    if shared and not re.search(r"(?m)^[ \t\xa0\[]*(?:tool\.)?payloadlint[ \t\xa0]*[\].=]", source.text):
        return None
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
