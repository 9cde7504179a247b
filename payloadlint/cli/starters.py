"""`payloadlint init`."""

import os
import re
import shlex

import click

from payloadlint.agents.recipes import suggested_command
from payloadlint.config import data
from payloadlint.errors import InputError, unknown_name

_STARTERS = {path.stem: path for path in sorted((data.TEMPLATES / "starters").glob("*.md"))}
_DEFAULT_PATH = "payload.md"


@click.command(epilog=f"Templates: {', '.join(_STARTERS)}.")
@click.argument("template", default="task")
@click.argument("path", required=False)
def init(template: str, path: str | None) -> None:
    """Write a starter payload, by default `task` to payload.md. Never overwrites.

    \b
    Example:
      payloadlint init merge-queue queue.payload.md
    """
    if template not in _STARTERS and path is None and template.endswith(".md"):
        template, path = "task", template
    if template not in _STARTERS:
        raise InputError(unknown_name("template", template, _STARTERS))
    path = (
        os.path.join(path, _DEFAULT_PATH)
        if path and (os.path.isdir(path) or path.endswith(os.sep))
        else path or _DEFAULT_PATH
    )
    text = _STARTERS[template].read_text("utf-8")
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(
            f"{path} already exists; name another path, as in: payloadlint init {template} {template}.payload.md"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from error
    # Comments in a starter's front matter say what it needs from the command line.
    hints = dict(re.findall(r"(?m)^# (needs|allow|run):( .*)", text))
    loop = shlex.quote(path) + hints.get("needs", "")
    agent = suggested_command([tool.strip() for tool in hints.get("allow", "").split(",") if tool])
    click.echo(f"Wrote {path}. Edit it, then see its prompt with:\n  payloadlint run {loop} --dry-run")
    click.echo(f"To send it:\n  payloadlint run {loop}{hints.get('run', '')} -- {agent}")
