"""Claude Code's scheduled_tasks.json, and the jobs.json of OpenClaw and of Hermes, told apart job by job."""

import json
import json.scanner
from collections.abc import Iterator
from typing import Any

from payloadlint.hosts.prompt import ESCAPED, Prompt
from payloadlint.hosts.table import VERBATIM
from payloadlint.text.source import Source, Span

_ONE_SHOT = ("at", "once")


class _Located(str):
    span: Span


def read(source: Source) -> Iterator[Prompt] | None:
    document = _load(source)
    jobs = document.get("jobs", document.get("tasks")) if isinstance(document, dict) else document
    if isinstance(document, dict) and "payload" in document:
        jobs = [document]
    if not isinstance(jobs, list):
        return None
    if jobs and not any(
        isinstance(job, dict) and job.keys() & {"prompt", "payload", "schedule", "cron"} for job in jobs
    ):
        return None
    return _prompts(source, jobs)


def _prompts(source: Source, jobs: list[Any]) -> Iterator[Prompt]:
    for number, job in enumerate(jobs, 1):
        if isinstance(job, dict) and _recurs(job) and isinstance(text := _prompt_of(job), _Located):
            name = str(job.get("name") or job.get("id") or f"job {number}")
            yield Prompt(source, text, text.span, ESCAPED, name, VERBATIM._replace(prerun=bool(job.get("script"))))


def _recurs(job: dict[str, Any]) -> bool:
    schedule, repeat = job.get("schedule"), job.get("repeat")
    return not (
        job.get("enabled") is False
        or job.get("recurring") is False
        or job.get("no_agent") is True
        or job.get("state") in ("paused", "completed")
        or (isinstance(schedule, dict) and schedule.get("kind", schedule.get("type")) in _ONE_SHOT)
        or (isinstance(repeat, dict) and repeat.get("times") == 1)
    )


def _prompt_of(job: dict[str, Any]) -> object:
    payload = job.get("payload")
    if not isinstance(payload, dict):
        return job.get("prompt")
    if payload.get("kind") in ("agentTurn", "agent_turn", "systemEvent", "system_event", None):
        return payload.get("message") or payload.get("text")
    return None


def _load(source: Source) -> object:
    def located(text: str, start: int, strict: bool) -> tuple[str, int]:
        value, end = json.decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        result = _Located(value)
        result.span = Span(start, end - 1)
        return result, end

    # Only the pure-Python scanner lets us see where a string was.
    decoder: Any = json.JSONDecoder(parse_int=float)
    decoder.parse_string = located
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        return decoder.decode(source.text)
    except json.JSONDecodeError as error:
        raise source.error(error.pos, f"invalid JSON: {error.msg.removesuffix(' at')}") from None
    except ValueError:
        raise source.error(0, "invalid JSON: a malformed number") from None
    except RecursionError:
        raise source.error(0, "invalid JSON: nested too deeply") from None
