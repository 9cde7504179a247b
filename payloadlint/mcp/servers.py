"""The servers in a .mcp.json."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from payloadlint.errors import InputError, unknown_name
from payloadlint.mcp.terms import CONFIG
from payloadlint.text.jsontext import load_json
from payloadlint.text.masking import is_secret_name, register_secrets
from payloadlint.text.source import naming_odd_spaces, read_source

_VARIABLE = r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}"
_HOW_TO_ADD = "payloadlint reads only the project's servers, which `claude mcp add --scope project` writes there"
_FIELDS = ("type", "command", "args", "env", "url", "headers")
# Other clients' fields that change nothing about which server is reached, or as whom.
_IGNORED_FIELDS = ("description", "name", "timeout", "disabled", "alwaysLoad", "alwaysAllow", "autoApprove", "tools")


class Server(NamedTuple):
    name: str
    folder: str
    argv: tuple[str, ...]  # for stdio
    env: Mapping[str, str]
    url: str  # for streamable HTTP
    headers: Mapping[str, str]
    unset: tuple[str, ...]  # the variables that it names and that have no value


class Servers:
    """The servers in a folder's .mcp.json. An entry is read only when it is used, so a faulty one stops no other."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.path = os.path.join(folder, CONFIG)
        if not os.path.exists(self.path):
            raise InputError(f"{self.path}: no such file; {_HOW_TO_ADD}")
        document = naming_odd_spaces(load_json, read_source(self.path))
        entries = document.get("mcpServers") if isinstance(document, dict) else None
        if not isinstance(entries, dict) or not entries:
            raise InputError(f"{self.path}: no servers under `mcpServers`; {_HOW_TO_ADD}")
        self._entries: dict[str, Any] = entries

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def command_line(self, name: str) -> str:
        """Return the command that starts a server. It is empty for one that is reached over HTTP or cannot start."""
        try:
            return shlex.join(self.named(name).argv)
        except InputError:
            return ""

    def named(self, name: str) -> Server:
        """Return a server by its own name, or by that name as `mcp__NAME__tool` spells it."""
        found = (
            name
            if name in self._entries
            else next((one for one in self._entries if command_spelling(one) == name), None)
        )
        if found is None:
            raise InputError(f"{self.path}: {unknown_name('MCP server', name, self._entries)}")
        try:
            return _Entry(self._entries[found], self.folder).server(found)
        except ValueError as error:
            raise InputError(f"{self.path}: the server `{found}` {error}") from None


def command_spelling(name: str) -> str:
    """Spell a server's or a tool's name as it stands in `mcp__SERVER__TOOL`."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


class _Entry:
    def __init__(self, fields: object, folder: str) -> None:
        if not isinstance(fields, dict):
            raise ValueError("must be an object")
        self.fields = fields
        self.folder = folder
        self.variables = {**os.environ, "CLAUDE_PROJECT_DIR": folder}
        self.unset: dict[str, None] = {}

    def server(self, name: str) -> Server:
        for field in self.fields:
            if field not in (*_FIELDS, *_IGNORED_FIELDS) and not field.startswith(("_", "$", "//")):
                raise ValueError(f"has a field that payloadlint cannot honour: {unknown_name('field', field, _FIELDS)}")
        kind = self.fields.get("type", "stdio")
        if kind in ("http", "streamable-http"):
            url, headers = self._required("url"), self._table("headers")
            for parameter, value in re.findall(r"[?&]([\w-]+)=([^&#]*)", url):
                register_secrets({parameter: value}, ())
            register_secrets({"url": url}, ())
            return Server(name, self.folder, (), {}, url, headers, tuple(self.unset))
        if kind != "stdio":
            raise ValueError(f"has the type `{kind}`; only `stdio` and `http` are supported")
        if "url" in self.fields and "command" not in self.fields:
            raise ValueError('has a `url`, so it needs "type": "http"')
        arguments = self.fields.get("args", [])
        if not isinstance(arguments, list):
            raise ValueError("needs a list for `args`")
        argv = (self._required("command"), *map(self._expanded, arguments))
        for option, value in re.findall(r"\0--([\w-]+)[=\0]([^\0]*)", "\0".join(argv)):
            register_secrets({option: value}, ())
        register_secrets({"arguments": " ".join(argv)}, ())
        environment = {"CLAUDE_PROJECT_DIR": self.folder, **self._table("env")}
        return Server(name, self.folder, argv, environment, "", {}, tuple(self.unset))

    def _required(self, field: str) -> str:
        if not self.fields.get(field):
            raise ValueError(f"has no `{field}`")
        return self._expanded(self.fields[field])

    def _table(self, field: str) -> dict[str, str]:
        table = self.fields.get(field, {})
        if not isinstance(table, dict):
            raise ValueError(f"needs an object for `{field}`")
        expanded = {name: self._expanded(value) for name, value in table.items()}
        register_secrets(expanded, ())
        for name in filter(is_secret_name, expanded):
            # In `Bearer ${T}` the token is a secret by itself, whatever its variable is called.
            register_secrets({name: re.sub(r"(?i)^(?:bearer|basic|token) ", "", expanded[name])}, ())
        return expanded

    def _expanded(self, value: object) -> str:
        if not isinstance(value, str | int | float):
            raise ValueError(f"has {json.dumps(value)[:40]} where a string belongs")
        return re.sub(_VARIABLE, self._value, value if isinstance(value, str) else json.dumps(value))

    def _value(self, match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is not None:
            return self.variables.get(name) or default
        if name not in self.variables:
            self.unset[name] = None
        return self.variables.get(name, match[0])
