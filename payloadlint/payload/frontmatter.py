"""Front matter. Only the `payloadlint:` key is ours; the rest is the host's and may not even be YAML."""

import re
from typing import TYPE_CHECKING, NamedTuple

from payloadlint.config.settings import Layer, validate
from payloadlint.text.source import Source, Span

if TYPE_CHECKING:
    from payloadlint.text.yamltree import Node

_OUR_KEY = re.compile(r"""["']?payloadlint["']?[ \t]*:(?!\S)""")
_TOP_LEVEL_KEY = re.compile(r"""["']?([\w -]++)["']?[ \t]*:(?!\S)""")
# No other host has settings of these names.
_ONLY_OURS = {
    *("max-cost", "max-sends", "max-prompt-bytes", "park-threshold", "query-timeout", "resend-after", "stuck-after"),
    *("stop-on", "stop-after", "notify-replies", "not-secret", "read-only-tools"),
}
# Other hosts may, so these are ours only in a file that payloadlint sends.
_OURS_IN_A_PAYLOAD = {
    *("progress", "until", "verify", "notify", "ping", "timeout", "cwd", "vars", "aliases", "volatile", "transient"),
    *("kind", "max-bytes", "max-lines"),
}


class FrontMatter(NamedTuple):
    rows: range  # between the two markers
    end_row: int  # the first row of the body
    own: Span | None


def find_front_matter(source: Source) -> FrontMatter:
    lines = source.lines
    first = next((row for row, line in enumerate(lines) if line.strip()), 0)
    none = FrontMatter(range(0), 0, None)
    if lines[first].rstrip() != "---":
        return none
    last = next((row for row in range(first + 1, len(lines)) if lines[row].rstrip() in ("---", "...")), len(lines))
    keys = [row for row in range(first + 1, last) if _OUR_KEY.match(lines[row].replace("\xa0", " "))]
    if keys and last == len(lines):
        raise source.error(source.starts[first], "the front matter is never closed with ---")
    if len(keys) > 1:
        raise source.error(source.starts[keys[1]], "`payloadlint` is set twice")
    if not keys:
        return none if first or last == len(lines) else FrontMatter(range(1, last), last + 1, None)
    end = next((row for row in range(keys[0] + 1, last) if lines[row][:1].strip() not in ("", "#", "}", "-")), last)
    return FrontMatter(range(first + 1, last), last + 1, Span(source.starts[keys[0]], source.starts[end]))


def refuse_stray_settings(source: Source, front_matter: FrontMatter, is_payload: bool) -> None:
    """Raise an error for a setting of ours that stands outside `payloadlint:`, where it would be ignored."""
    for row in front_matter.rows:
        key = _TOP_LEVEL_KEY.match(source.lines[row])
        if key is None or key[1] == "payloadlint" or source.lines[row].startswith(" "):
            continue
        name = key[1].strip().lower().replace("_", "-")
        if re.fullmatch(r"payload[- ]?lint", name):
            raise source.error(source.starts[row], f"settings under `{key[1]}:` are not read; write `payloadlint:`")
        if name in _ONLY_OURS or (is_payload and name in _OURS_IN_A_PAYLOAD):
            reason = f"`{key[1]}` is not read at the top of the front matter; indent `{name}` under `payloadlint:`"
            raise source.error(source.starts[row], reason)


def read_settings(source: Source, span: Span, folder: str, only: tuple[str, ...] = ()) -> tuple[Layer, "Node"]:
    """Read the settings under `payloadlint:`, or `only` the named ones. The YAML tree gives their positions."""
    from payloadlint.text.yamltree import load_yaml

    # Editors and pastes put tabs and non-breaking spaces where YAML wants plain indentation.
    text = source.text[: span.end]
    if "\xa0" in text or "\t" in text:
        text = re.sub(r"(?m)^[ \t\xa0]+|(?<=[:,-])\xa0", lambda match: " " * len(match[0]), text)
    document = load_yaml(source, span, unique_keys=True, text=text)
    table = document.get("payloadlint") or document
    raw = {} if table.value == "" else _plain(source, table)
    if not isinstance(raw, dict):
        raise source.error(table.span.start, "`payloadlint:` must hold settings, one `name: value` a line")

    def place(key: str) -> str:
        line = source.text.rfind(key, span.start, (table.get(key) or table).span.start)
        return f"{source.path}:{source.file_position(max(line, span.start))[0]}"

    return validate({key: raw[key] for key in raw if key in only or not only}, place, folder), table


def _plain(source: Source, node: "Node") -> object:
    if isinstance(node.value, dict):
        return {key: _plain(source, child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_plain(source, child) for child in node.value]
    if node.tag and not node.tag.startswith("tag:yaml.org,2002:str"):
        raise source.error(node.span.start, "YAML reads a leading ! as a tag; write the command without it")
    return "" if not node.style and node.value in ("null", "~") else node.value
