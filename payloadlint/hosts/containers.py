"""Chooses the reader for a container: a file, such as a crontab, that holds prompts or leads to them."""

import re
from functools import partial
from importlib import import_module

from payloadlint.hosts.embedded import Prompt, PromptFile, is_reference
from payloadlint.hosts.paths import command_file, folders_around
from payloadlint.hosts.table import CLAUDE_SKILL, Row, row_of, slashed
from payloadlint.payload.model import SLASH_COMMAND, Driver
from payloadlint.text.source import STDIN, Source, naming_odd_spaces

# The module that has each reader's `read_NAME(source)`. It is imported only when such a file is met.
_MODULES = {
    "agentic": "readers.workflow",
    "codex": "readers.toml_jobs",
    "crontab": "readers.crontab",
    "gemini": "readers.toml_jobs",
    "json_jobs": "readers.json_jobs",
    "launchd": "readers.units",
    "program": "readers.programs",
    "script": "drivers",
    "slicc": "readers.crontab",
    "systemd": "readers.units",
    "workflow": "readers.workflow",
}
_YAML_LINES = r"(?:(?:[\w-]+:.*|[ #].*|)\n){0,200}?"
# A text that begins so is read this way when its name says nothing.
_SHAPES = {
    "script": r"#!.*\b(?:ba|da|k|z)?sh\b",
    "json_jobs": r'\s*+(?:\[\s*+)?\{\s*+"',
    "workflow": rf"(?={_YAML_LINES}on:){_YAML_LINES}jobs:\n",
    "agentic": r"---\n(?:(?!---).*\n){0,200}?on:.*\n(?:[ #].*\n){0,20}? +schedule:",
    "crontab": r"(?:(?:#.*|\w+ ?=.*|[ \t]*)\n){0,200}+[ \t]*-?"
    r"(?:(?:[\d*][\d*/,-]*[ \t]+){3}(?:[\w*/,-]+[ \t]+){2}|@(?:hourly|daily|weekly|monthly|reboot) )",
}


def container_of(source: Source) -> Row | None:
    """Return the table row that says how to read a container, or None for a file that is itself a prompt."""
    path = "" if source.path == STDIN else slashed(source.path)
    row = row_of(path)
    if row.reader or path.endswith("payload.md"):
        return row if row.reader else None
    readers = ["agentic"] if path.endswith(".md") else _SHAPES
    return next((row._replace(reader=name) for name in readers if re.match(_SHAPES[name], source.text)), None)


def is_unrelated_file(source: Source) -> bool:
    """Whether a `jobs.json` or YAML file never mentions prompts or schedules, and so belongs to another program."""
    shares_a_name = re.search(r"(?<!/cron)/jobs\.json$|\.ya?ml$", slashed(source.path))
    return bool(shares_a_name) and not re.search(r'prompt|payload|schedule|"jobs"', source.text)


def read_container(container: Row, source: Source) -> list[Prompt | PromptFile] | None:
    """Return the recurring, enabled prompts in a file, or None if it is not in the expected format."""
    return naming_odd_spaces(partial(_read, container.reader), source)


def _read(reader: str, source: Source) -> list[Prompt | PromptFile] | None:
    found = getattr(import_module(f"payloadlint.hosts.{_MODULES[reader]}"), f"read_{reader}")(source)
    if found is None:
        return None
    prompts: list[Prompt | PromptFile] = []
    for each in found:
        if isinstance(each, Prompt) and each.driver and re.match(SLASH_COMMAND, each.source.text):
            prompts.append(_slash_command(each, each.driver))
        if isinstance(each, PromptFile) or not is_reference(each.source.text):
            prompts.append(each)
    return prompts


def _slash_command(prompt: Prompt, driver: Driver) -> PromptFile:
    """Return the file that a scheduled slash command stands for."""
    command = prompt.source.text.strip()
    paths = command_file(command, (*filter(None, [driver.folder]), *folders_around(prompt.source.path)))
    host = row_of(slashed(paths[0])).host if paths else CLAUDE_SKILL
    driver = driver.noting(f"What the driver sends is `{command[:80]}`.")
    return PromptFile(command.split()[0], *prompt.source.file_position(0), paths, host, driver)
