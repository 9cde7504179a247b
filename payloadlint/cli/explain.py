"""The `explain` command, which prints the pages in rules/."""

import click

from payloadlint.config import data
from payloadlint.errors import InputError, unknown_name


@click.command()
@click.argument("rule", required=False)
def explain(rule: str | None) -> None:
    """Print a rule's page, or list the rules.

    \b
    Example:
      payloadlint explain hardcoded-state
    """
    if rule is None:
        width = max(map(len, data.rule_names()))
        click.echo("\n".join(f"{name:{width}}  {data.rule_summary(name)}" for name in data.rule_names()))
    elif rule in data.rule_names():
        click.echo(data.rule_page(rule), nl=False)
    else:
        raise InputError(unknown_name("rule", rule, data.rule_names()))
