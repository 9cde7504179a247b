"""The built-in queries that read this machine: `checklist`, `new-lines`, `new-commits` and `checksums`."""

import json
import os
from pathlib import Path

import click

from payloadlint.builtin import bursts, commits, folders, logfiles
from payloadlint.builtin.bookmarks import Bookmark
from payloadlint.builtin.checklist import read_checklist
from payloadlint.errors import InputError
from payloadlint.system.context import declare_checklist
from payloadlint.text.cleaning import clean

_OPEN_ITEMS_SHOWN = 20
_cursor_option = click.option(
    "--cursor", metavar="FILE", help="Keep the place in this file, to go on from it next time."
)


@click.command()
@click.argument("file")
@click.option("--ticked", is_flag=True, help="Print the ticked items instead, for `progress`.")
@click.option("--done", is_flag=True, help="Print a line only if every item is ticked, for `until`.")
def checklist(file: str, ticked: bool, done: bool) -> None:
    """Print the first open items of a Markdown checklist, and how many are left. Only reads.

    In a tick, the loop's owner is told of any open item that disappears without being ticked.

    \b
    Example, as a query in a payload:
      !payloadlint checklist PLAN.md
    """
    if ticked and done:
        raise InputError("give --ticked or --done, not both")
    items = read_checklist(file)
    declare_checklist(os.path.normpath(file), {clean(text): is_ticked for text, is_ticked in items.items()})
    left = [text for text, is_ticked in items.items() if not is_ticked]
    if ticked:
        lines = [f"[x] {text}" for text, is_ticked in items.items() if is_ticked]
    elif done:
        lines = [] if left else [f"all {len(items)} items are ticked" if len(items) > 1 else "its one item is ticked"]
    else:
        lines = [*(f"[ ] {text}" for text in left[:_OPEN_ITEMS_SHOWN]), f"{len(left)} of {len(items)} items left"]
    for line in lines:
        click.echo(clean(line))


@click.command("new-lines")
@click.argument("log")
@_cursor_option
def new_lines(log: str, cursor: str | None) -> None:
    """Print the lines that a log has gained, even if it was rotated. Only reads.

    At first it prints the last 20. Of a burst it prints both ends and the first line of each kind.

    \b
    Example, as a query in a payload:
      !payloadlint new-lines app.log --cursor "$PAYLOADLINT_CURSOR"
    """
    path = Path(os.path.expanduser(log))
    for line in bursts.condensed(logfiles.new_lines(path, Bookmark(cursor, f"log {path}"))):
        click.echo(line)


@click.command("new-commits")
@_cursor_option
def new_commits(cursor: str | None) -> None:
    """Print the commits that have arrived on any branch, whatever their dates. Only reads.

    At first it prints those of the last 24 hours.

    \b
    Example, as a query in a payload:
      !payloadlint new-commits --cursor "$PAYLOADLINT_CURSOR"
    """
    for line in commits.new_commits(Bookmark(cursor, "commits")):
        click.echo(clean(line))


@click.command()
@click.argument("folder")
def checksums(folder: str) -> None:
    """Print the path, size and checksum of each file under a folder, as JSON. Only reads.

    \b
    Example, as a query in a payload:
      !payloadlint checksums reports
    """
    for file in folders.describe_files(Path(os.path.expanduser(folder))):
        click.echo(json.dumps(file, ensure_ascii=False))
