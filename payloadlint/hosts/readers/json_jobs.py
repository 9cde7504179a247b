"""Claude Code's scheduled_tasks.json, and the jobs.json of OpenClaw and of Hermes, told apart job by job."""

import json
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from payloadlint.errors import InputError
from payloadlint.hosts.embedded import ESCAPED, Prompt
from payloadlint.hosts.table import AS_WRITTEN
from payloadlint.text.jsontext import load_json
from payloadlint.text.source import Source, Span
from payloadlint.text.times import format_duration

_ONE_SHOT = ("at", "once", "on-exit")
_LIVE_INPUTS = ("script", "monitor_script", "monitor_url", "context_from")
# A comment, a string or a bare word of JSON5, and the colon that makes it a key.
_TOKEN = r"""(?s)//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\w+)(\s*:)?"""


def read_json_jobs(source: Source) -> Iterator[Prompt] | None:
    jobs = _jobs(_load(source))
    if jobs is None:
        return None
    known = {label: job for label, job in jobs.items() if isinstance(job, dict)}
    if jobs and not any(job.keys() & {"prompt", "payload", "schedule", "cron"} for job in known.values()):
        return None
    return _prompts(source, known)


def _load(source: Source) -> object:
    try:
        return load_json(source)
    except InputError:
        if os.path.basename(source.path) == "jobs.json":
            with suppress(ValueError, RecursionError):
                return _leniently(source.text)
        raise


def _leniently(text: str) -> object:
    """Parse JSON with raw line ends in its strings, as Hermes does, or JSON5, as OpenClaw does."""
    try:
        return json.loads(text, strict=False)
    except ValueError:
        import json5

        return json5.loads(text)


def _jobs(document: object) -> dict[str, object] | None:
    """Return the jobs in a document, each under what to call it if it has no name."""
    if isinstance(document, dict):
        document = [document] if "payload" in document else document.get("jobs", document.get("tasks"))
    if isinstance(document, list):
        return {f"job {number}": job for number, job in enumerate(document, 1)}
    return document if isinstance(document, dict) else None


def _prompts(source: Source, jobs: dict[str, dict[str, Any]]) -> Iterator[Prompt]:
    places = _string_places(source.text)
    for label, job in jobs.items():
        key, text = _prompt_of(job)
        if not isinstance(text, str):
            continue
        place = places[key, text].popleft() if places[key, text] else Span(0, 0)
        if _recurs(job):
            is_fed = any(map(job.get, _LIVE_INPUTS)) or _trigger(job).get("script") or _schedule_type(job) == "stream"
            name = str(job.get("name") or job.get("id") or label)
            prompt = Prompt(source, text, place, ESCAPED, name, AS_WRITTEN._replace(prerun=bool(is_fed)))
            recipient = "OpenClaw" if "payload" in job else "Claude Code" if "cron" in job else "Hermes"
            yield prompt.scheduled(_when(job), recipient)


def _string_places(text: str) -> dict[tuple[object, object], deque[Span]]:
    """Map each key that may hold a prompt, with its value, to the places where that value is written, in order."""
    places: dict[tuple[object, object], deque[Span]] = defaultdict(deque)
    key: object = None
    for token in re.finditer(_TOKEN, text):
        if token[2]:
            key = _leniently(token[1]) if "\\" in token[1] else token[1].strip("\"'")
        elif key in ("prompt", "message", "text") and token[0][0] in "\"'":
            places[key, _leniently(token[1])].append(Span(token.start() + 1, token.end() - 1))
    return places


def _when(job: dict[str, Any]) -> str:
    schedule = job.get("schedule") or job.get("cron") or ""
    if not isinstance(schedule, dict):
        return str(schedule)
    if isinstance(schedule.get("everyMs"), int):
        return f"every {format_duration(min(schedule['everyMs'], 10**15) / 1000)}"
    return str(schedule.get("expr") or schedule.get("display") or _schedule_type(job) or "")


def _trigger(job: dict[str, Any]) -> dict[str, Any]:
    return job["trigger"] if isinstance(job.get("trigger"), dict) else {}


def _schedule_type(job: dict[str, Any]) -> object:
    schedule = job.get("schedule")
    return schedule.get("kind", schedule.get("type")) if isinstance(schedule, dict) else None


def _recurs(job: dict[str, Any]) -> bool:
    repeat = job.get("repeat")
    return not (
        job.get("enabled") is False
        or job.get("recurring") is False
        # Claude Code stamps each task with `createdAt`, and writes `recurring` only when it is true.
        or ("cron" in job and "createdAt" in job and "recurring" not in job)
        or _trigger(job).get("once") is True
        or job.get("no_agent") is True
        or job.get("state") in ("paused", "completed")
        or _schedule_type(job) in _ONE_SHOT
        or (isinstance(repeat, dict) and repeat.get("times") == 1)
    )


def _prompt_of(job: dict[str, Any]) -> tuple[str, object]:
    payload = job.get("payload")
    if not isinstance(payload, dict):
        return "prompt", job.get("prompt")
    if payload.get("kind") not in ("agentTurn", "agent_turn", "systemEvent", "system_event", None):
        return "", None
    key = "message" if payload.get("message") else "text"
    return key, payload.get(key)
