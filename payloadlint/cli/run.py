"""`payloadlint render` and `payloadlint run`."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click

from payloadlint.cli.output import complain
from payloadlint.config.settings import from_flags, validate
from payloadlint.errors import AGENT_FAILED, InputError
from payloadlint.loop.policy.sending import TickOptions
from payloadlint.loop.request import Request
from payloadlint.loop.tick import lifecycle
from payloadlint.loop.tick.stages import Ending
from payloadlint.queries.environment import cron_environment
from payloadlint.store.model import Result
from payloadlint.text.times import parse_duration


def _names_a_loop(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--no-check", is_flag=True, help="Do not lint the payload first."),
        click.option(
            "--arg", "arguments", multiple=True, metavar="VALUE", help="The next of $1, $2, … in queries and prose."
        ),
        click.option("--name", help="Know this loop by a name, wherever its file is."),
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
    if flags["name"] is not None:  # an empty one, from an unset variable, must not pass for none
        validate({"name": flags["name"]}, lambda _: "--name")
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
@click.option("--replay", metavar="CYCLE", help="Use that tick's recorded outputs, or the `last`. Nothing runs.")
def render(dry_run: bool, cron_env: bool, replay: str | None, **loop: Any) -> None:
    """Run a payload's queries, print its prompt and advance its loop.

    \b
    Examples:
      payloadlint render payload.md --dry-run --set repo=acme/app
      payloadlint render payload.md --replay last
    """
    if replay is not None:
        from payloadlint.loop.tick import rehearsal

        _print(rehearsal.replay(_request(**loop), replay))
        return
    environment = cron_environment() if cron_env else os.environ if dry_run else None
    ending = lifecycle.render(_request(**loop), _print, rehearse_in=environment)
    if ending.result is Result.DONE and sys.stderr.isatty():
        complain(f"the loop is done, so there is no prompt: {ending.reason}")


class _Wrapper(click.Command):
    """The agent is all that follows `--`. Left to click, a stray word before it would be run as the agent."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        own, agent = args[:end], tuple(args[end + 1 :])
        if not agent and set(own).isdisjoint([*ctx.help_option_names, "--dry-run"]):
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
@click.option("--dry-run", is_flag=True, help="Run the queries, say whether it would be sent, and print the prompt.")
@click.option("--every", metavar="DURATION", help="Tick in the foreground until the loop is done or parked.")
def run(agent: tuple[str, ...], force: bool, dry_run: bool, every: str | None, **loop: Any) -> None:
    """One tick: render, and send the prompt to the agent if there is reason to.

    The prompt goes to the agent's stdin, or in place of an argument that is {prompt} or {prompt-file}.

    \b
    Example, in a crontab:
      */5 * * * * payloadlint run /srv/app/queue.payload.md -- claude -p --allowedTools "Bash(gh pr merge *)"
    """
    request = _request(**loop)

    def tick() -> Ending:
        ending = lifecycle.run(request, agent, force)
        for message in ending.messages:
            complain(f"{request.path}: {message}")
        return ending

    if dry_run and every is not None:
        raise InputError("--dry-run rehearses one tick, so it does not go with --every")
    if dry_run:
        _rehearse(request, agent, force)
    elif every is not None:
        from payloadlint.loop.tick.repeating import repeat

        sys.exit(repeat(tick, _interval(every), complain))
    else:
        ending = tick()
        # Someone at a terminal wonders why nothing happened. From cron, a skipped tick stays silent.
        if ending.result not in (Result.SENT, Result.ESCALATED, Result.FAILED) and sys.stderr.isatty():
            complain(f"{request.path}: not sent ({ending.result}): {ending.reason}")
        sys.exit(ending.exit_code)


def _interval(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(f"--every: {error}") from None


def _rehearse(request: Request, agent: tuple[str, ...], force: bool) -> None:
    from payloadlint.loop.tick.rehearsal import rehearse

    decision, _, prompt = rehearse(request, os.environ, TickOptions(force), agent)
    verdict = "would be sent" if decision.result is Result.SENT else f"would not be sent ({decision.result})"
    complain(f"this tick {verdict}: {decision.reason}")
    _print(prompt)
    sys.exit(AGENT_FAILED if decision.result is Result.FAILED else 0)
