"""The settings: their names, defaults and valid values."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from payloadlint.config import data
from payloadlint.errors import InputError, unknown_name
from payloadlint.text.times import DAY, HOUR, MINUTE, parse_duration

HOSTS = ("payloadlint", "skill", "verbatim")
NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"
NEVER = 0  # what a limit is when it is written as `never`
Layer = Mapping[str, Any]


class Settings(NamedTuple):
    kind: str | None = None
    host: str | None = None
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    severity: Mapping[str, str] = {}
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    words: Mapping[str, tuple[str, ...]] = {}
    max_lines: int = 30
    vars: Mapping[str, str] = {}
    aliases: Mapping[str, str] = {}
    cwd: str | None = None
    templates: str | None = None
    jobs: int = 1
    query_timeout: float = 30
    max_bytes: int = 65536
    max_prompt_bytes: int = 262144
    progress: str | None = None
    volatile: tuple[str, ...] = ()
    park_threshold: int = 8
    resend_after: float = HOUR
    max_sends: int | None = None  # the default depends on the kind, and is in the policy
    max_cost: float | None = None
    stuck_after: float = DAY
    transient: Mapping[str, tuple[str, ...]] = {}
    until: str | None = None
    verify: str | None = None
    stop_on: str | None = None
    stop_after: int | None = None
    name: str | None = None
    keep: int = 100
    notify: str | None = None
    notify_replies: bool = False
    ping: str | None = None
    timeout: float = 20 * MINUTE
    panes: Mapping[str, tuple[str, ...]] = {}
    not_secret: tuple[str, ...] = ()
    read_only_tools: tuple[str, ...] = ()

    def overlaid(self, layer: Layer) -> "Settings":
        """These settings under a stronger layer. Tables merge key by key; other values are replaced."""
        if not layer:
            return self
        merged: dict[str, Any] = {
            name: {**getattr(self, name), **value} if isinstance(value, dict) else value
            for name, value in layer.items()
        }
        if "select" in layer and "ignore" not in layer:
            merged["ignore"] = tuple(rule for rule in self.ignore if rule not in layer["select"])
        return self._replace(**merged)


def validate(raw: Mapping[str, object], where: Callable[[str], str], folder: str = "") -> Layer:
    """Turn what a user wrote into a layer. `where` names the place of a key; paths start from `folder`."""
    layer: dict[str, Any] = {}
    for key, value in raw.items():
        if key not in _READERS:
            raise InputError(f"{where(key)}: {unknown_name('setting', key, _READERS)}")
        try:
            layer[key.replace("-", "_")] = _READERS[key](value)
        except ValueError as error:
            raise InputError(f"{where(key)}: bad value for `{key}`: {error}") from None
    for name in layer.keys() & {"cwd", "templates"}:
        layer[name] = os.path.abspath(os.path.join(folder, os.path.expanduser(layer[name])))
    return layer


def from_flags(**flags: object) -> Layer:
    """Return the layer of settings for the flags that were given."""
    given = {name.replace("_", "-"): value for name, value in flags.items() if value not in (None, (), "")}
    return validate(given, lambda key: f"--{key}")


def flag_duration(flag: str, text: str) -> float:
    """Return the seconds in the value of a flag that is no setting."""
    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(f"--{flag}: {error}") from None


def positive_number(value: object) -> int:
    text = _text(value).replace("_", "")
    if not text.isdecimal() or len(text) > 15 or int(text) < 1:
        raise ValueError(f"`{text[:40]}` is not a whole number above 0")
    return int(text)


def whole_number(value: object) -> int:
    return 0 if _text(value) == "0" else positive_number(value)


def _number_or_never(value: object) -> int:
    try:
        return NEVER if _text(value) == "never" else positive_number(value)
    except ValueError as error:
        raise ValueError(f"{error}, or `never`") from None


def _one_line(value: object) -> str:
    if "\n" in _filled(value):
        raise ValueError("expected one line")
    return _filled(value)


def _dollars(value: object) -> float:
    text = _text(value).removeprefix("$")
    if not re.fullmatch(r"\d{0,9}\.?\d{1,9}", text) or not float(text):
        raise ValueError(f"`{text[:40]}` is not an amount of dollars above 0, such as 5 or 0.50")
    return float(text)


def _loop_name(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", _text(value)):
        raise ValueError(f"`{_text(value)[:70]}` is not a name; use up to 64 letters, digits, dots, - and _")
    return _text(value)


def time_limit(value: object) -> float:
    seconds = parse_duration(_text(value))
    if not seconds:
        raise ValueError("a time limit must be above 0")
    return seconds


def one_of(what: str, choices: Iterable[str]) -> Callable[[object], str]:
    def read(value: object) -> str:
        if _text(value) not in choices:
            raise ValueError(unknown_name(what, _text(value), choices))
        return _text(value)

    return read


def _text(value: object) -> str:
    if isinstance(value, list | tuple | dict):
        raise ValueError("expected one value, not a list or table; quote text that starts with [ or {")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


def _filled(value: object) -> str:
    if isinstance(value, bool) or not _text(value).strip():
        raise ValueError("expected some text")
    return _text(value).strip()


def _list(value: object) -> tuple[str, ...]:
    if value == "":
        return ()
    return tuple(map(_filled, value if isinstance(value, list | tuple) else [value]))


def _table(key: Callable[[str], object], item: Callable[[object], object]) -> Callable[[object], object]:
    def read(value: object) -> object:
        if value == "":
            return {}
        if not isinstance(value, dict):
            raise ValueError("expected a table of names and values")
        return {key(name): item(entry) for name, entry in value.items()}

    return read


def _rule(value: object) -> str:
    return one_of("rule", data.rule_names())(value)


def _rules(value: object) -> tuple[str, ...]:
    return tuple(_rule(name) for item in _list(value) for name in item.replace(",", " ").split())


def _name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError(f"`{name[:70]}` is not a name; use letters, digits, - and _")
    return name


def _pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"`{pattern[:70]}` is not a regular expression: {error}") from None
    return pattern


def volatile_pattern(entry: str) -> str | None:
    """The regular expression in a `/regex/` entry; None for a JSON key."""
    return entry[1:-1] if len(entry) > 2 and entry[0] == entry[-1] == "/" else None


def _volatile(value: object) -> tuple[str, ...]:
    for entry in _list(value):
        _pattern(volatile_pattern(entry) or "")
    return _list(value)


_READERS: dict[str, Callable[[object], object]] = {
    "kind": one_of("kind", ("monitor", "task")),
    "host": one_of("host", HOSTS),
    "select": _rules,
    "ignore": _rules,
    "severity": _table(_rule, one_of("severity", ("error", "warning"))),
    "include": _list,
    "exclude": _list,
    "words": _table(lambda name: one_of("word list", data.table("words"))(name), _list),
    "max-lines": positive_number,
    "vars": _table(_name, _text),
    "aliases": _table(_name, _filled),
    "cwd": _filled,
    "templates": _filled,
    "jobs": positive_number,
    "query-timeout": time_limit,
    "max-bytes": positive_number,
    "max-prompt-bytes": positive_number,
    "progress": _filled,
    "volatile": _volatile,
    "park-threshold": _number_or_never,
    "resend-after": lambda value: parse_duration(_text(value)),
    "max-sends": _number_or_never,
    "max-cost": _dollars,
    "stuck-after": time_limit,
    "transient": _table(str, lambda value: tuple(map(_text, value if isinstance(value, list) else [value]))),
    "until": _filled,
    "verify": _filled,
    "stop-on": _one_line,
    "stop-after": positive_number,
    "name": _loop_name,
    "keep": whole_number,
    "notify": _filled,
    "notify-replies": lambda value: one_of("value", ("true", "false"))(_text(value).lower()) == "true",
    "ping": _filled,
    "timeout": time_limit,
    "not-secret": _list,
    "read-only-tools": _list,
    "panes": _table(
        lambda name: one_of("pattern list", data.table("panes"))(name),
        lambda value: tuple(map(_pattern, _list(value))),
    ),
}
