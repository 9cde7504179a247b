"""Running `verify`, the command that checks the agent's work."""

from collections.abc import Callable

from payloadlint.agents.lifetime import Launch, run_agent
from payloadlint.loop.records import end_of
from payloadlint.loop.tick.gathering import RunContext
from payloadlint.payload.model import Payload
from payloadlint.queries.running import Runner
from payloadlint.system import process

_BYTES_READ = 64 * 1024
_SHOWN = 4000


def why_verify_fails(payload: Payload, run_context: RunContext, describe: Callable[..., Launch]) -> str | None:
    """Run it as an agent is run. Return how it failed, above the end of its output, or None if it passed."""
    output = bytearray()

    def keep(chunk: bytes) -> None:
        output.extend(chunk)
        del output[:-_BYTES_READ]

    assert payload.verify is not None
    with Runner(payload, run_context.values, run_context.environment) as runner:
        prepared = runner.prepared[payload.verify]
        # Any command of the script that fails, in a pipeline too, fails the whole.
        bash = [process.bash(), "-e", "-o", "pipefail", "-c", f"exec 2>&1; {prepared.script}", "verify"]
        call = describe([*bash, *run_context.values.arguments], {**runner.environment, **prepared.variables})
        status = run_agent(call, b"", keep, keep)
    if status == 0:
        return None
    reason = f"exit status {status}" if isinstance(status, int) else status.replace("the agent", "it", 1)
    return f"{reason}\n{end_of(output.decode(errors='replace'), _SHOWN)}".rstrip()
