"""This writes the prompt of one loop's tick, and makes sure that the agent can run the outcome command."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence

from payloadlint.loop.request import Request
from payloadlint.payload.model import Payload
from payloadlint.prompt.attachments import Attachments
from payloadlint.prompt.briefing import Briefing, write_prompt
from payloadlint.queries.running import too_large
from payloadlint.store import location

_PROGRAM = "payloadlint"


def prompt_for(request: Request, payload: Payload, loop_id: str, briefing: Briefing, agent: Sequence[str] = ()) -> str:
    """Return the whole prompt, or raise an error if it is over `max-prompt-bytes`."""
    command = _outcome_command(loop_id)
    for_gemini = any("gemini" in word for word in agent)
    # A query's command is shown too, and its `@me` or `@token.txt` must attach no more than its output may.
    escaped = Attachments(payload.cwd, for_gemini).escaped
    outputs = tuple(output._replace(command=escaped(output.command)) for output in briefing.outputs)
    briefing = briefing._replace(outputs=outputs)
    prompt = write_prompt(payload, request.values_for(payload, briefing.frame), briefing, command, for_gemini)
    size = len(prompt.encode(errors="replace"))
    if size > payload.settings.max_prompt_bytes:
        raise too_large(payload, list(briefing.outputs), size)
    return prompt


def search_path_for_agent() -> str:
    """cron's PATH seldom has the folder that we were started from, and the outcome command needs it."""
    search_path, script = os.environ.get("PATH", os.defpath), _own_script()
    if script is None or shutil.which(_PROGRAM):
        return search_path
    return f"{search_path}{os.pathsep}{os.path.dirname(script)}"


def _outcome_command(loop_id: str) -> str:
    """It starts with the bare name wherever that reaches this program, since an agent's allow rule must match it."""
    script = _own_script()
    on_path = shutil.which(_PROGRAM)
    if script is None:
        program = f"{shlex.quote(sys.executable)} -m {_PROGRAM}"
    else:
        program = _PROGRAM if on_path and os.path.samefile(on_path, script) else shlex.quote(script)
    is_moved = os.environ.get(location.FOLDER_VARIABLE) or os.environ.get("XDG_STATE_HOME")
    folder = f" --state-dir {shlex.quote(location.state_folder())}" if is_moved and not location.state_url() else ""
    return f"{program} outcome {loop_id}{folder}"


def _own_script() -> str | None:
    if os.path.basename(sys.argv[0]) == _PROGRAM:
        return shutil.which(os.path.abspath(sys.argv[0]))
    return shutil.which(os.path.join(os.path.dirname(sys.executable), _PROGRAM))
