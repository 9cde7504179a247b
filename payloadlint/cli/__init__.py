"""The command line: a thin layer, and the one place where failures become messages and exit codes."""

import io
import os
import sys
from importlib import import_module

import click

from payloadlint import __version__
from payloadlint.errors import USAGE, Interrupted, PayloadlintError
from payloadlint.system import signals
from payloadlint.text.masking import reread_environment

# Each command's module is imported only when it runs.
_MODULES = {
    "check": "check",
    "render": "run",
    "run": "run",
    "status": "status",
    "log": "history",
    "show": "history",
    "outcome": "loops",
    "park": "loops",
    "resume": "loops",
    "forget": "loops",
    "copy-state": "loops",
    "rewrite": "rewrite",
    "init": "starters",
    "explain": "explain",
    "hook": "hook",
    "checklist": "builtins",
    "new-lines": "builtins",
    "new-commits": "builtins",
    "checksums": "builtins",
    "github": "pulls",
    "panes": "panes",
    "mcp": "mcp",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"payloadlint.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> object:
        reread_environment()
        try:
            try:
                return super().invoke(ctx)
            finally:
                signals.check()  # however the command ended, it may have been cut short
        except PayloadlintError as error:
            from payloadlint.cli.output import complain

            complain(str(error))
            ctx.exit(error.exit_code)
        except click.UsageError as error:
            from payloadlint.text.cleaning import clean, without_ci_commands

            # The message quotes arguments, which may be the names of someone else's files.
            message = error.format_message()
            if (safe := without_ci_commands(clean(message))) == message:
                raise
            raise click.UsageError(safe, error.ctx) from None
        except Interrupted as interruption:
            click.echo("payloadlint: interrupted", err=True)
            ctx.exit(128 + interruption.signal)
        except OSError as error:
            # What is still buffered cannot be written either, and Python would say so again on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            if not isinstance(error, BrokenPipeError):
                from payloadlint.cli.output import complain

                complain(str(error))
            ctx.exit(USAGE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="payloadlint", message="%(prog)s %(version)s")
def cli() -> None:
    """Lint and render the prompts that cron jobs and loops send to AI agents.

    \b
    Examples:
      payloadlint check                       find stale state in this folder's prompts
      payloadlint rewrite PROMPT.md           turn a prompt into a payload
      payloadlint init task                   write a starter payload.md
      payloadlint run payload.md --dry-run    run the queries and show the prompt
      payloadlint run payload.md -- AGENT     one tick, for a crontab line

    \b
    Exit codes: 0 fine, 1 findings, 2 usage or bad input, 3 query failed, 4 agent failed,
    5 no valid outcome, 6 parked, 7 state unusable, 8 verify failed, 130 or 143 interrupted.
    """


def start() -> None:
    signals.install()
    for stream in (sys.stdout, sys.stderr):
        # cron's locale is often C, and a prompt is UTF-8 whatever the locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    cli(prog_name="payloadlint")
