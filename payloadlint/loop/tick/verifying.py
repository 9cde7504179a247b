"""Running `verify`, the command that checks the agent's work."""

import dataclasses

from payloadlint.loop.tick.gathering import RunContext
from payloadlint.payload.model import Options, Payload
from payloadlint.queries.job import SHOWN_OF_A_FAILURE
from payloadlint.queries.running import Runner


def why_verify_fails(payload: Payload, run_context: RunContext) -> str | None:
    """Return how it failed, above the end of its output, or None if it passed.

    It is watched as a query is, so that no failure inside it is hidden. Unlike in a query, a test's "no" fails it too.
    """
    assert payload.verify is not None
    options = Options(timeout=payload.settings.timeout, truncate="tail", optional=True)
    script = payload.verify._replace(command=f"set -e; exec 2>&1; {payload.verify.command}\nexit $?", options=options)
    commands = [script if command.form == "verify" else command for command in payload.setting_commands]
    payload = dataclasses.replace(payload, setting_commands=commands)
    with Runner(payload, run_context.values, run_context.environment) as runner:
        (output,) = runner.run([script])
    if output.failed:
        return output.text
    return f"exit status {output.status}\n{output.text[-SHOWN_OF_A_FAILURE:]}".rstrip() if output.status else None
