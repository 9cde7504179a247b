"""The commands that starters use as queries: `payloadlint checklist`."""

import os

import click

from payloadlint.builtin.checklist import read_checklist
from payloadlint.errors import InputError
from payloadlint.system.context import declare_checklist
from payloadlint.text.cleaning import clean

_OPEN_ITEMS_SHOWN = 20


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
        lines = [] if left else [f"all {len(items)} items are ticked"]
    else:
        lines = [*(f"[ ] {text}" for text in left[:_OPEN_ITEMS_SHOWN]), f"{len(left)} of {len(items)} items left"]
    for line in lines:
        click.echo(clean(line))
