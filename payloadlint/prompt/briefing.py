"""The whole prompt, from a payload and a plain record of its tick."""

from collections.abc import Sequence
from typing import NamedTuple

from payloadlint.payload.model import Payload
from payloadlint.prompt.query_output import Output
from payloadlint.prompt.values import Frame, Values
from payloadlint.text.masking import mask


class Briefing(NamedTuple):
    """All that a prompt says besides the payload's text. It is stored: add a field with a default, and rename none."""

    frame: Frame
    outputs: tuple[Output, ...]
    changes: str | None = None  # None if there is nothing to compare with
    stuck: str = ""
    outcomes: str = ""
    interrupted: bool = False
    escalating: bool = False
    parked: bool = False
    reply_is_read: bool = True
    failed_replies: Sequence[str] = ()  # how each ended, for the ticks that failed since the last complete one
    verify_failure: str | None = None
    answers: Sequence[str] = ()  # from the owner
    has_batch: bool = False


def write_prompt(payload: Payload, values: Values, briefing: Briefing, outcome_command: str, for_gemini: bool) -> str:
    from payloadlint.prompt.body import render_body
    from payloadlint.prompt.templating import Templates

    templates = Templates(payload, for_gemini)
    # Quoted, so that an agent which gives the same outcome again is not taken to have echoed it.
    failed_replies = ["\n".join(f"> {line}" for line in reply.splitlines()) for reply in briefing.failed_replies]
    facts = briefing._asdict() | {"failed_replies": failed_replies, "answers": list(map(mask, briefing.answers))}
    body = render_body(payload, values, briefing.outputs, templates)
    is_monitor, no_change = payload.kind == "monitor", briefing.frame.no_change
    prompt = templates.fill(
        "prompt", **facts, body=body, monitor=is_monitor, no_change=no_change, outcome_command=outcome_command
    )
    return prompt + "\n"
