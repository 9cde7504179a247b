"""The whole prompt, from a payload and a plain record of its tick."""

from typing import NamedTuple

from payloadlint.payload.model import Payload
from payloadlint.prompt.output import Output
from payloadlint.prompt.values import Frame, Values


class Briefing(NamedTuple):
    """A kept record stores these fields: add one with a default, and never rename one."""

    frame: Frame
    outputs: tuple[Output, ...]
    changes: str | None = None  # None if there is nothing to compare with
    stuck: str = ""
    outcomes: str = ""
    interrupted: bool = False
    escalating: bool = False
    parked: bool = False
    reply_is_read: bool = True


def write_prompt(payload: Payload, values: Values, briefing: Briefing, outcome_command: str, for_gemini: bool) -> str:
    from payloadlint.prompt.body import render_body
    from payloadlint.prompt.templating import Templates

    templates = Templates(payload, for_gemini)
    is_monitor = payload.kind == "monitor"
    body = render_body(payload, values, briefing.outputs, templates)
    # As part of the body, it also reaches a prompt.j2 that a project has overridden.
    history = {
        "stuck": briefing.stuck,
        "outcomes": briefing.outcomes,
        "changes": "" if is_monitor else briefing.changes,
    }
    if any(history.values()):
        body += "\n" + templates.fill("history", **history)
    prompt = templates.fill(
        "prompt",
        body=body,
        interrupted=briefing.interrupted,
        monitor=is_monitor,
        changes=briefing.changes,
        escalating=briefing.escalating,
        parked=briefing.parked,
        no_change=briefing.frame.no_change,
        reply_is_read=briefing.reply_is_read,
        outcome_command=outcome_command,
    )
    return prompt + "\n"
