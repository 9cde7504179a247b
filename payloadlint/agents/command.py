"""This finds the program of the agent's command line, and puts the prompt where that line wants it."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from payloadlint.text.cleaning import clean

_PROMPT, _PROMPT_FILE = "{prompt}", "{prompt-file}"
_LONGEST_ARGUMENT = 131_071  # Linux's
_CLIENTS = ("claude", "codex", "copilot", "gemini", "opencode")


def is_known_client(agent: Sequence[str]) -> bool:
    """Return whether the command starts a client that always answers in words, directly or through `env`."""
    programs = [os.path.basename(word) for word in agent if "=" not in word]
    return next((program for program in programs if program != "env"), None) in _CLIENTS


def why_it_cannot_start(agent: Sequence[str], prompt: str, cwd: str) -> str | None:
    """Return what would keep the agent from starting with this prompt, or None if nothing would."""
    if not agent:
        return None
    program = agent[0]
    if _locate(program, cwd) is None:
        where = "is not an executable file" if os.sep in program else f"was not found on PATH={_search_path()}"
        return clean(f"the agent {program} {where}")
    size = len(prompt.encode(errors="replace"))
    if _PROMPT in agent[1:] and size > _LONGEST_ARGUMENT:
        return (
            f"the prompt is too long for an argument ({size} bytes; the limit is {_LONGEST_ARGUMENT}): "
            f"use {_PROMPT_FILE} or stdin in place of {_PROMPT}, or print less"
        )
    return None


@contextlib.contextmanager
def with_prompt(agent: Sequence[str], prompt: str, cwd: str, scratch: str) -> Iterator[tuple[list[str], bytes]]:
    """Give the command to run and its standard input. A file made for the prompt is removed afterwards."""
    file, encoded = Path(scratch, "prompt.md"), prompt.encode(errors="replace")
    filled = {_PROMPT: os.fsdecode(encoded), _PROMPT_FILE: str(file)}
    command = [_locate(agent[0], cwd) or agent[0], *(filled.get(word, word) for word in agent[1:])]
    try:
        if _PROMPT_FILE in agent[1:]:
            file.touch(0o600)
            file.write_bytes(encoded)
        yield command, encoded if filled.keys().isdisjoint(agent[1:]) else b""
    finally:
        file.unlink(missing_ok=True)


def _locate(program: str, cwd: str) -> str | None:
    places = [os.path.abspath(program), os.path.join(cwd, program)] if os.sep in program else [program]
    found = next(filter(None, (shutil.which(place, path=_search_path()) for place in places)), None)
    return found and os.path.abspath(found)


def _search_path() -> str:
    return os.environ.get("PATH", os.defpath)
