"""What all commands print in the same way."""

import os

import click

from payloadlint.text.cleaning import visible, without_ci_commands
from payloadlint.text.masking import mask

text_or_json = click.option(
    "--format", "format_", type=click.Choice(["text", "json"]), default="text", help="How to print it."
)


def colour() -> bool | None:
    """Whether the environment forces colour on or off. None leaves it to click, which colours only a terminal."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return True if os.environ.get("FORCE_COLOR", "0") not in ("", "0") else None


def complain(message: str) -> None:
    click.echo(f"payloadlint: {without_ci_commands(visible(mask(message)))}", err=True)


def usage(cost_usd: float | None, tokens: int | None) -> str:
    """Format the cost and the token count, leaving out what the agent did not report."""
    dollars = None if cost_usd is None else f"${cost_usd:.{4 if 0 < cost_usd < 0.01 else 2}f}"
    return ", ".join(filter(None, [dollars, None if tokens is None else f"{tokens:,} tokens"]))
