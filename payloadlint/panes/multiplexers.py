"""Capture every pane, from tmux or through a list command and a read command."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from payloadlint.errors import QueryError
from payloadlint.system import process
from payloadlint.text.cleaning import clean, excerpt

_SECONDS = 10
_SCREEN_BYTES = 256 * 1024
_TMUX_FORMAT = (
    "#{pane_id}\t#{session_name}:#{window_index}.#{pane_index}\t#{window_name}\t"
    "#{pane_pid}\t#{pane_dead}\t#{cursor_x}\t#{pane_current_command}"
)


class Capture(NamedTuple):
    id: str
    name: str
    screen: str | None  # with its colour codes; None if it cannot be read
    life: str = ""  # tells this pane from an earlier one with the same id
    program: str = ""  # in the foreground
    line_was_sent: bool = False  # the cursor has left the last line
    dead: bool = False
    targets: tuple[str, ...] = ()  # those that it matched


def from_tmux(socket: str | None, targets: Sequence[str]) -> list[Capture]:
    tmux = ["tmux", "-u", *(["-S", socket] if socket else [])]
    own_socket = os.environ.get("TMUX", "").partition(",")[0]
    own_pane = os.environ.get("TMUX_PANE") if own_socket and socket in (None, own_socket) else None
    captures = []
    for line in _listing([*tmux, "list-panes", "-a", "-F", _TMUX_FORMAT], "tmux"):
        pane, name, window, pid, dead, cursor, program = [*line.split("\t", 6), *[""] * 6][:7]
        matched = _matching(targets, pane, name, f"{name.partition(':')[0]}:{window}")
        if pane != own_pane and (matched or not targets):
            screen = _screen([*tmux, "capture-pane", "-p", "-e", "-J", "-t", pane])
            captures.append(Capture(pane, name, screen, pid, program, cursor == "0", dead == "1", matched))
    return captures


def from_commands(list_command: str, read_command: str, targets: Sequence[str]) -> list[Capture]:
    shell = [process.bash(), "-o", "pipefail", "-c"]
    read = re.sub(r"""(["']?)(?:\{id\}|<id>|\{\})\1""", '"$1"', read_command)
    read += "" if re.search(r"\$\{?[1@]", read) else ' "$1"'
    captures = {}
    for line in _listing([*shell, list_command], "the list command"):
        pane, *rest = line.split(None, 1)
        name = rest[0].strip() if rest else pane
        if (matched := _matching(targets, pane, name)) or not targets:
            captures[pane] = Capture(pane, name, _screen([*shell, read, "bash", pane]), targets=matched)
    return list(captures.values())


def _matching(targets: Sequence[str], *names: str) -> tuple[str, ...]:
    """Return the targets that match a pane. A target is an id, a session, a window or a pane, or a glob for one."""
    return tuple(
        target
        for target in targets
        if any(fnmatchcase(name, target + rest) for name in names for rest in ("", ":*", ".*"))
    )


def _listing(argv: list[str], what: str) -> list[str]:
    try:
        done = process.capture(argv, timeout=_SECONDS, limit=_SCREEN_BYTES)
    except OSError as error:
        raise QueryError(f"cannot start {argv[0]}: {error.strerror} (PATH={os.environ.get('PATH', '')})") from error
    if done.status or done.ended:
        cause = done.ended or excerpt(clean(done.stderr), 300) or f"exit status {done.status}"
        raise QueryError(f"{what} could not list the panes: {cause}")
    return [line for line in clean(done.stdout).split("\n") if line.strip()]


def _screen(argv: list[str]) -> str | None:
    done = process.capture(argv, timeout=_SECONDS, limit=_SCREEN_BYTES, keep="tail")
    return None if done.status or done.ended else done.stdout.decode(errors="replace")
