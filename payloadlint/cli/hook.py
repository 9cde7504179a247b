"""`payloadlint hook`: Claude Code's PreToolUse hook. Exit 2 would block the call, so it always exits 0."""

import json
import os
import sys
from typing import Any

import click

from payloadlint.cli.output import complain
from payloadlint.text.source import MAX_BYTES

_TOOLS = ("CronCreate", "ScheduleWakeup")
_DENYING_RULES = ("hardcoded-state", "static-decision", "unpinned-head", "inert-query")
_LONGEST_ANSWER = 9000


@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook() -> None:
    """Check a prompt that Claude Code is about to schedule.

    \b
    In .claude/settings.json:
      {"hooks": {"PreToolUse": [{"matcher": "CronCreate|ScheduleWakeup",
        "hooks": [{"type": "command", "command": "payloadlint hook"}]}]}}
    """
    try:
        answer = _answer(json.loads(sys.stdin.buffer.read(MAX_BYTES + 1)))
        if answer:
            click.echo(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}}))
    except Exception as error:  # our own failure must never stop the agent
        complain(f"the hook did not check this call: {error}")


def _answer(event: dict[str, Any]) -> dict[str, str] | None:
    from payloadlint.hosts.embedded import is_reference
    from payloadlint.hosts.loader import Loader, Part
    from payloadlint.hosts.table import AS_WRITTEN
    from payloadlint.lint.engine import findings_of
    from payloadlint.text.source import Source

    call = event.get("tool_input") or {}
    prompt = call.get("prompt")
    if event.get("tool_name") not in _TOOLS or call.get("recurring") is False or call.get("stop") is True:
        return None
    if not isinstance(prompt, str):
        return None
    # A slash command's own text is elsewhere, but its arguments are repeated too.
    flags = {"select": ("hardcoded-state",)} if is_reference(prompt) else {}
    source = Source(prompt, os.path.join(event.get("cwd") or ".", "prompt"))
    findings = findings_of(source, Part(Loader({"host": "verbatim", **flags}).payload(source, AS_WRITTEN)))
    denying = [finding for finding in findings if finding.severity == "error" and finding.rule in _DENYING_RULES]

    def listed(opening: str, chosen: list[Any]) -> str:
        lines = [
            f"- line {finding.line}, {finding.rule}: {finding.message}. Instead: {finding.help}" for finding in chosen
        ]
        return "\n".join([opening, *lines])[:_LONGEST_ANSWER]

    answer = {}
    if denying:
        opening = "This prompt is repeated word for word on every tick. Rewrite it as below, then schedule it again:"
        answer = {"permissionDecision": "deny", "permissionDecisionReason": listed(opening, denying)}
    if others := [finding for finding in findings if finding not in denying]:
        answer["additionalContext"] = listed("payloadlint's advice on this recurring prompt:", others)
    return answer
