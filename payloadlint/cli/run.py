"""`payloadlint render` and `payloadlint run`."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click

from payloadlint.cli.output import complain
from payloadlint.config.settings import flag_duration, from_flags, validate
from payloadlint.errors import InputError
from payloadlint.loop.policy.sending import TickOptions
from payloadlint.loop.request import Request
from payloadlint.loop.tick import lifecycle
from payloadlint.loop.tick.lifecycle import TickSummary
from payloadlint.loop.tick.stages import Announce
from payloadlint.loop.totals import was_sent
from payloadlint.queries.environment import cron_environment
from payloadlint.store.schema import Result
from payloadlint.system import signals


def _names_a_loop(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--no-check", is_flag=True, help="Do not lint the payload first."),
        click.option(
            "--arg", "arguments", multiple=True, metavar="VALUE", help="The next of $1, $2, … in queries and prose."
        ),
        click.option("--host", metavar="verbatim", help="Send the text word for word, and run nothing in it."),
        click.option("--progress", metavar="COMMAND", help="Prints one id a line for each finished piece of work."),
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
    for name in ("name", "progress", "verify", "stop_on", "stop_after"):
        if flags.get(name) == "":  # from an unset variable, which must not pass for no flag at all
            validate({name.replace("_", "-"): ""}, lambda key: f"--{key}")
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
@click.option("--every", metavar="DURATION", help="Tick in the foreground until the loop is done or parks.")
@click.option("--verify", metavar="COMMAND", help="Checks the agent's work. Nothing is done until it passes.")
@click.option("--stop-on", metavar="TEXT", help="The loop is done when this is the last line of a reply.")
@click.option("--stop-after", metavar="N", help="Park after this many agent calls, until `resume`.")
@click.option("--notify", metavar="COMMAND", help="A shell command that gets notices on stdin.  [default: stderr]")
@click.option("--timeout", metavar="DURATION", help="The time limit of the agent, and of --verify.  [default: 20m]")
@click.option("--force", is_flag=True, help="Send even if the tick is unchanged, held, or parked by itself.")
@click.option("--dry-run", is_flag=True, help="Run the queries, say whether it would be sent, and print the prompt.")
@click.option("--as", "as_loop", metavar="LOOP", help="With --dry-run: try this file with that loop's state.")
def run(
    agent: tuple[str, ...], force: bool, dry_run: bool, every: str | None, as_loop: str | None, **loop: Any
) -> None:
    """Run one tick: fill in the prompt, and send it to the agent if there is reason to.

    The prompt goes to the agent's stdin, or in place of an argument that is {prompt} or {prompt-file}.

    \b
    Examples, at a terminal and in a crontab:
      payloadlint run PROMPT.md --every 10s --verify 'make test' --stop-on DONE --stop-after 50 -- claude -p
      */5 * * * * payloadlint run /srv/app/queue.payload.md -- claude -p --allowedTools "Bash(gh pr merge *)"
    """
    request = _request(**loop)
    if dry_run and every is not None:
        raise InputError("--dry-run rehearses one tick, so it does not go with --every")
    if as_loop is not None and not dry_run:
        raise InputError("--as only goes with --dry-run, since a draft must not change that loop")
    if dry_run:
        sys.exit(_rehearse(request, agent, force, as_loop))
    options = TickOptions(force, every=None if every is None else flag_duration("every", every))

    def tick(announce: Announce | None = None) -> TickSummary:
        summary = lifecycle.run(request, agent, options, announce)
        for message in summary.messages:
            complain(f"{request.path}: {message}")
        return summary

    if options.every is not None:
        from payloadlint.loop.tick.repeating import retry_notices

        exit_code = _repeat(tick, options.every)
        retry_notices(request, complain)
        sys.exit(exit_code)
    summary = tick()
    # Someone at a terminal wonders why nothing happened. From cron, a skipped tick stays silent.
    is_silent = summary.ending.result is not Result.FAILED and not (summary.logged and was_sent(summary.logged))
    if is_silent and sys.stderr.isatty():
        complain(f"{request.path}: not sent ({summary.ending.result}): {summary.ending.reason}")
    sys.exit(summary.ending.exit_code)


def _repeat(tick: Callable[..., TickSummary], interval: float) -> int:
    from payloadlint.loop.tick.repeating import repeat

    if not (sys.stdout.isatty() and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        return repeat(tick, interval, complain, signals.pause)
    from payloadlint.cli.live import LiveView

    with LiveView() as view:
        return repeat(lambda: view.watch(tick), interval, complain, view.pause)


def _rehearse(request: Request, agent: tuple[str, ...], force: bool, as_loop: str | None) -> int:
    from payloadlint.loop.tick.rehearsal import rehearse

    ending, _, prompt = rehearse(request, os.environ, TickOptions(force), agent, as_loop)
    verdict = "would be sent" if ending.result is Result.SENT else f"would not be sent ({ending.result})"
    complain(f"this tick {verdict}: {ending.reason}")
    _print(prompt)
    return ending.exit_code
