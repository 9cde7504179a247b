"""`payloadlint init` writes a starter, and prints the command that sends it."""

import os
import re
import shlex

import click

from payloadlint.agents.recipes import suggested_command
from payloadlint.config import data
from payloadlint.config.project import git_root_of
from payloadlint.errors import InputError, unknown_name
from payloadlint.reads.suites import find_suite

_STARTERS = {path.stem: path for path in sorted((data.TEMPLATES / "starters").glob("*.md"))}
_DEFAULT_PATH = "payload.md"
_NO_VERIFY = "  # verify: make test\n"  # a starter with this line gets the project's own test command there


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
    if path is None or os.path.isdir(path) or path.endswith(os.sep):
        path = os.path.join(path or "", _DEFAULT_PATH)
    text = _STARTERS[template].read_text("utf-8")
    # Comments in a starter's front matter say what it needs from the command line.
    hints = dict(re.findall(r"(?m)^# (needs|run):( .*)", text))
    allowed = [tool for line in re.findall(r"(?m)^# allow: (.*)", text) for tool in line.split(", ")]
    remark = None
    if _NO_VERIFY in text:
        folder = os.path.dirname(path) or "."
        if suite := find_suite(git_root_of(folder) or folder):
            text = text.replace(_NO_VERIFY, f"  verify: {suite.command}\n")
            allowed += [f"Bash({suite.command})", f"Bash({suite.command} *)"]
            remark = f"It checks the agent's work with `{suite.command}`, since {suite.evidence}."
        else:
            remark = "No test command was found, so ticks are taken on the agent's word. To check them, set `verify`."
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
    loop = shlex.quote(path) + hints.get("needs", "")
    click.echo("\n".join(filter(None, [f"Wrote {path}.", remark])))
    click.echo(f"Edit it, then see its prompt with:\n  payloadlint run {loop} --dry-run")
    click.echo(f"To send it:\n  payloadlint run {loop}{hints.get('run', '')} -- {suggested_command(allowed)}")
