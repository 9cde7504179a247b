"""`payloadlint panes`."""

import os
from functools import partial

import click

from payloadlint.cli.output import text_or_json
from payloadlint.config.project import Projects
from payloadlint.errors import InputError
from payloadlint.panes import multiplexers
from payloadlint.panes.screens import Patterns
from payloadlint.panes.survey import as_json, as_text, asides, survey
from payloadlint.system.context import declare_asides, pane_patterns
from payloadlint.text.times import parse_duration


@click.command()
@click.option("--socket", metavar="PATH", help="The tmux server's socket.")
@click.option(
    "--target", "-t", "targets", multiple=True, metavar="PATTERN", help="Only this session, window or pane; globs work."
)
@click.option("--list-command", metavar="COMMAND", help="Instead of tmux: prints a pane a line, as ID or ID NAME.")
@click.option("--read-command", metavar="COMMAND", help="Prints the screen of the pane whose id is $1.")
@click.option(
    "--idle-after", default="60s", show_default=True, metavar="DURATION", help="How long a prompt must stand unchanged."
)
@text_or_json
def panes(
    socket: str | None,
    targets: tuple[str, ...],
    list_command: str | None,
    read_command: str | None,
    idle_after: str,
    format_: str,
) -> None:
    """Tell which terminal workers are active, busy with something long, or idle. Only reads.

    \b
    Example, as a query in a payload:
      !payloadlint panes --target workers
    """
    try:
        seconds = parse_duration(idle_after)
    except ValueError as error:
        raise InputError(f"--idle-after: {error}") from None
    if bool(list_command) != bool(read_command) or (socket and list_command):
        raise InputError("--list-command and --read-command go together, and not with --socket")
    socket = socket and os.path.abspath(socket)
    capture_all = partial(multiplexers.from_tmux, socket, targets)
    if list_command and read_command:
        capture_all = partial(multiplexers.from_commands, list_command, read_command, targets)
    patterns = Patterns(pane_patterns() or Projects().of_folder(".", ".").settings.panes)
    reports = survey(capture_all, [socket, targets, list_command], patterns, seconds, targets)
    declare_asides(asides(reports))
    click.echo(as_json(reports) if format_ == "json" else as_text(reports))
