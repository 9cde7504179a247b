"""What `payloadlint check --list-loops` prints."""

from collections.abc import Iterator

import click

from payloadlint.checking import reports
from payloadlint.checking.discovery import Finder, Target
from payloadlint.checking.inventory import ListedLoop, list_loops
from payloadlint.cli.output import complain
from payloadlint.errors import USAGE
from payloadlint.hosts.loader import Loader
from payloadlint.text.cleaning import counted, one_line, visible, without_ci_commands
from payloadlint.text.masking import mask


def print_loops(finder: Finder, targets: list[Target], loader: Loader, format_: str) -> int:
    """Print the loops and what could not be followed, and return the exit code."""
    loops = list_loops(targets, loader, finder.errors)
    unfollowed = list(dict.fromkeys(finder.unfollowed))
    if format_ == "json":
        body = {
            "loops": [_masked(loop._asdict()) for loop in loops],
            "unfollowed": [_masked(each._asdict()) for each in unfollowed],
            "unexplained": finder.unexplained,
        }
        click.echo(reports.json_report(body, len({loop.prompt for loop in loops}), hidden=0))
    else:
        lines = [line for loop in loops for line in _described(loop)]
        lines += [f"{each.path}:{each.line}: not followed: {each.reason}" for each in unfollowed]
        if finder.unexplained:
            lines.append(f"Nothing shows that a loop uses {', '.join(finder.unexplained)}.")
        lines.append(f"Found {counted(len(loops), 'loop')}.")
        click.echo("\n".join(without_ci_commands(visible(mask(line)).replace("\n", "\n    ")) for line in lines))
    for error in dict.fromkeys(finder.errors):
        complain(one_line(error))
    return USAGE if finder.errors else 0


def _masked(fields: dict[str, object]) -> dict[str, object]:
    masked: dict[str, object] = {name: mask(value) for name, value in fields.items() if isinstance(value, str)}
    masked |= {name: list(map(mask, value)) for name, value in fields.items() if isinstance(value, tuple)}
    return fields | masked


def _described(loop: ListedLoop) -> Iterator[str]:
    place = f"{loop.prompt}:{loop.line}" if loop.line else loop.prompt
    yield f"{place} (job: {loop.job})" if loop.job else place
    yield f"  sent by: {loop.sender or 'nothing in sight'}"
    for label, value in (("when", loop.when), ("to", loop.agent), ("guard", loop.run)):
        if value:
            yield f"  {label + ':':8} {value}"
    for note in loop.notes:
        yield f"  note:    {note}"
    yield ""
