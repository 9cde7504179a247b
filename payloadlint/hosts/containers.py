"""Which reader opens a file. A new host is one module in `readers/` and one row here."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from payloadlint.hosts.table import slashed
from payloadlint.text.source import STDIN, Source

if TYPE_CHECKING:
    from payloadlint.hosts.prompt import Prompt


class Container(NamedTuple):
    reader: str
    path: str  # a file so named is read this way
    searched: str = ""  # a file so named is picked up from a folder
    shape: str = ""  # text that begins so is read this way when its name says nothing


_CRON_LINE = (
    r"(?:(?:#.*|\w+ ?=.*|[ \t]*)\n){0,200}+[ \t]*"
    r"(?:(?:[\d*][\d*/,-]*[ \t]+){3}(?:[\w*/,-]+[ \t]+){2}|@(?:hourly|daily|weekly|monthly|reboot) )"
)
_YAML_LINES = r"(?:(?:[\w-]+:.*|[ #].*|)\n){0,200}?"
_WORKFLOW = rf"(?={_YAML_LINES}on:){_YAML_LINES}jobs:\n"
CONTAINERS = (
    Container("json_jobs", r"\.json$", r"/(?:scheduled_tasks|jobs)\.json$", r'\s*+(?:\[\s*+)?\{\s*+"'),
    Container("gemini", r"/\.gemini/commands/.*\.toml$"),
    Container("codex", r"\.toml$", r"/automation\.toml$"),
    Container("workflow", r"\.ya?ml$", r"/\.github/workflows/[^/]+(?<!\.lock)\.ya?ml$", _WORKFLOW),
    Container(
        "agentic",
        r"/\.github/workflows/[^/]+(?<!payload)\.md$",
        r"/\.github/workflows/[^/]+\.md$",
        r"---\n(?:(?!---).*\n){0,200}?on:.*\n(?:[ #].*\n){0,20}? +schedule:",
    ),
    Container("slicc", r"/\.slicc/crontab$", r"/\.slicc/crontab$"),
    Container(
        "crontab", r"/crontab(?:\.txt)?$|\.cron(?:tab)?$|/cron\.d/[^/.]+$", r"/crontab$|\.cron(?:tab)?$", _CRON_LINE
    ),
)


def container_of(source: Source) -> Container | None:
    path = "" if source.path == STDIN else slashed(source.path)
    if path.endswith("payload.md"):
        return None
    named = next((container for container in CONTAINERS if re.search(container.path, path.lower())), None)
    shaped = (
        container
        for container in CONTAINERS
        if container.shape and (container.reader == "agentic" or not path.endswith(".md"))
        if re.match(container.shape, source.text)
    )
    return named or next(shaped, None)


def may_be_a_namesake(source: Source) -> bool:
    """A `jobs.json` or a workflow with no word of prompts or schedules is someone else's, even if it is malformed."""
    shares_a_name = re.search(r"(?<!/cron)/jobs\.json$|\.ya?ml$", slashed(source.path))
    return bool(shares_a_name) and not re.search(r'prompt|payload|schedule|"jobs"', source.text)


def read_prompts(container: Container, source: Source) -> "list[Prompt] | None":
    """The recurring, enabled prompts in a file, or None if the file is not of this kind after all."""
    from payloadlint.hosts.prompt import is_reference

    found: Iterator[Prompt] | None = import_module(f"payloadlint.hosts.readers.{container.reader}").read(source)
    return None if found is None else [prompt for prompt in found if not is_reference(prompt.source.text)]
