"""Claude Code's scheduled_tasks.json, and the jobs.json of OpenClaw and of Hermes, told apart job by job."""

from collections.abc import Iterator
from typing import Any

from payloadlint.hosts.prompt import ESCAPED, Prompt
from payloadlint.hosts.table import VERBATIM
from payloadlint.text.jsontext import load_json
from payloadlint.text.positions import JsonPositions
from payloadlint.text.source import Source

_Keys = tuple[str | int, ...]
_ONE_SHOT = ("at", "once", "on-exit")
_LIVE_INPUTS = ("script", "monitor_script", "monitor_url", "context_from")


def read_json_jobs(source: Source) -> Iterator[Prompt] | None:
    jobs = _jobs(load_json(source))
    if jobs is None:
        return None
    known = {keys: job for keys, job in jobs.items() if isinstance(job, dict)}
    if jobs and not any(job.keys() & {"prompt", "payload", "schedule", "cron"} for job in known.values()):
        return None
    return _prompts(source, known)


def _jobs(document: object) -> dict[_Keys, object] | None:
    """Return the jobs in a document, each under the keys that lead to it."""
    keys: _Keys = ()
    if isinstance(document, dict):
        if "payload" in document:
            return {(): document}
        keys = ("jobs" if "jobs" in document else "tasks",)
        document = document.get(keys[0])
    return {(*keys, index): job for index, job in enumerate(document)} if isinstance(document, list) else None


def _prompts(source: Source, jobs: dict[_Keys, dict[str, Any]]) -> Iterator[Prompt]:
    positions = JsonPositions(source.text)
    for number, (keys, job) in enumerate(jobs.items(), 1):
        inner_keys, text = _prompt_of(job)
        if _recurs(job) and isinstance(text, str):
            name = str(job.get("name") or job.get("id") or f"job {number}")
            host = VERBATIM._replace(prerun=any(map(job.get, _LIVE_INPUTS)) or _schedule_type(job) == "stream")
            yield Prompt(source, text, positions.string((*keys, *inner_keys)), ESCAPED, name, host)


def _schedule_type(job: dict[str, Any]) -> object:
    schedule = job.get("schedule")
    return schedule.get("kind", schedule.get("type")) if isinstance(schedule, dict) else None


def _recurs(job: dict[str, Any]) -> bool:
    repeat = job.get("repeat")
    return not (
        job.get("enabled") is False
        or job.get("recurring") is False
        or job.get("no_agent") is True
        or job.get("state") in ("paused", "completed")
        or _schedule_type(job) in _ONE_SHOT
        or (isinstance(repeat, dict) and repeat.get("times") == 1)
    )


def _prompt_of(job: dict[str, Any]) -> tuple[_Keys, object]:
    payload = job.get("payload")
    if not isinstance(payload, dict):
        return ("prompt",), job.get("prompt")
    if payload.get("kind") not in ("agentTurn", "agent_turn", "systemEvent", "system_event", None):
        return (), None
    key = "message" if payload.get("message") else "text"
    return ("payload", key), payload.get(key)
