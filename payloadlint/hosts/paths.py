"""Finds the files that a driver names, though it seldom says which folder it is started from."""

import os
import re
from collections.abc import Iterable

from payloadlint.config.project import git_root_of
from payloadlint.payload.model import SLASH_COMMAND
from payloadlint.text.source import STDIN

_COMMAND_FILES = (
    ".claude/commands/{}.md",
    ".claude/skills/{}/SKILL.md",
    ".opencode/command/{}.md",
    ".opencode/commands/{}.md",
)


def folders_around(path: str) -> tuple[str, ...]:
    """List the folders that a driver may be started from: its own, then those above it in the project."""
    if path == STDIN:
        return (".",)
    folders = [os.path.dirname(os.path.abspath(path))]
    top = os.path.join(git_root_of(folders[0]) or os.getcwd(), "")
    while os.path.realpath(folders[-1]).startswith(top) and folders[-1] != os.path.dirname(folders[-1]):
        folders.append(os.path.dirname(folders[-1]))
    return (*folders, os.path.abspath(path).rpartition(f"{os.sep}.github{os.sep}")[0] or folders[0])


def existing(names: Iterable[str], folders: tuple[str, ...], driver: str = STDIN) -> tuple[str, ...]:
    """Return the path of each name that is a file, from the first folder that has it.

    An absolute path that is not there may say where the project of the file `driver` is installed. Its longest ending
    that names a file around the driver is then taken.
    """
    found = []
    for written in names:
        name = os.path.expanduser(written)
        tries = [os.path.join(folder, name) for folder in folders]
        if os.path.isabs(name) and driver != STDIN and not written.startswith("/tmp/") and not os.path.isfile(name):
            parts, around = name.split("/")[-12:], folders_around(driver)
            tries = [os.path.join(folder, *parts[start:]) for start in range(1, len(parts)) for folder in around]
        if path := next(filter(os.path.isfile, tries), None):
            found.append(os.path.normpath(path))
    return tuple(dict.fromkeys(found))


def command_file(prompt: str, folders: tuple[str, ...]) -> tuple[str, ...]:
    """Return the path of the file that defines the slash command that a prompt starts with, if there is one."""
    name = re.match(SLASH_COMMAND, prompt)
    if name is None:
        return ()
    return existing((form.format(name[1].replace(":", "/")) for form in _COMMAND_FILES), folders)[:1]
