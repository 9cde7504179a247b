"""`payloadlint render` and `payloadlint run`."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click

from payloadlint.cli.output import complain
from payloadlint.config.settings import from_flags, validate
from payloadlint.errors import InputError
from payloadlint.loop import ticker
from payloadlint.loop.request import Request
from payloadlint.queries.environment import cron_environment


def _names_a_loop(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--no-check", is_flag=True, help="Do not lint the payload first."),
        click.option(
            "--arg", "arguments", multiple=True, metavar="VALUE", help="The next of $1, $2, … in queries and prose."
        ),
        click.option("--key", help="Keep this loop apart from others of the same payload."),
        click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A value for <NAME>."),
        click.argument("file"),
    ):
        command = option(command)
    return command


def _request(
    file: str,
    assignments: tuple[str, ...],
    key: str | None,
    arguments: tuple[str, ...],
    no_check: bool,
    **flags: object,
) -> Request:
    if malformed := [assignment for assignment in assignments if "=" not in assignment]:
        raise InputError(f"--set {malformed[0]}: write NAME=VALUE")
    values = dict(assignment.split("=", 1) for assignment in assignments)
    validate({"vars": values}, lambda _: "--set")
    return Request(file, values, key, arguments, from_flags(**flags), not no_check)


def _print(prompt: str) -> None:
    if sys.stdout is None:
        raise InputError("cannot print the prompt: standard output is closed")
    sys.stdout.write(prompt)
    sys.stdout.flush()


@click.command()
@_names_a_loop
@click.option("--dry-run", is_flag=True, help="Run the queries, but change no state.")
@click.option("--cron-env", is_flag=True, help="A dry run with cron's bare environment.")
def render(dry_run: bool, cron_env: bool, **loop: Any) -> None:
    """Run a payload's queries, print its prompt and advance its loop.

    \b
    Examples:
      payloadlint render payload.md --dry-run --set repo=acme/app
      prompt=$(payloadlint render payload.md) && printf '%s\\n' "$prompt" | claude -p
    """
    if dry_run or cron_env:
        _print(ticker.rehearse(_request(**loop), cron_environment() if cron_env else os.environ))
    else:
        ticker.render(_request(**loop), _print)


class _Wrapper(click.Command):
    """The agent is all that follows `--`. Left to click, a stray word before it would be run as the agent."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        own, agent = args[:end], tuple(args[end + 1 :])
        if "--dry-run" in own:
            raise InputError("to rehearse a tick, use: payloadlint render FILE --dry-run")
        if not agent and set(own).isdisjoint(ctx.help_option_names):
            raise InputError("name the agent after --, as in: payloadlint run payload.md -- claude -p")
        rest = super().parse_args(ctx, own)
        ctx.params["agent"] = agent
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- AGENT..."]


@click.command(cls=_Wrapper)
@_names_a_loop
@click.option("--force", is_flag=True, help="Send even if the tick is unchanged, held, or parked by itself.")
@click.option("--notify", metavar="COMMAND", help="A shell command that gets notices on stdin.  [default: stderr]")
@click.option("--timeout", metavar="DURATION", help="The agent's time limit.  [default: 20m]")
def run(agent: tuple[str, ...], force: bool, **loop: Any) -> None:
    """One tick: render, and send the prompt to the agent's stdin if there is reason to.

    \b
    Example, in a crontab:
      */5 * * * * payloadlint run /srv/app/queue.payload.md -- claude -p
    """
    ending = ticker.run(_request(**loop), agent, force)
    if ending.message:
        complain(f"{loop['file']}: {ending.message}")
    sys.exit(ending.exit_code)
