"""A shell script that calls an agent."""

import os
from collections.abc import Iterator

from payloadlint.hosts.drivers import Surroundings, agent_calls, files_started, folders_around
from payloadlint.hosts.prompt import LITERAL, Prompt, PromptFile
from payloadlint.text.source import Source, Span


def read(source: Source, only_loops: bool = False) -> Iterator[Prompt | PromptFile] | None:
    """The calls in its loop. With no loop, something else repeats the whole script, so all of them.

    A script that hands over no prompt itself leads to what it starts.
    """
    code = Prompt(source, source.text, Span(0, len(source.text)), LITERAL, "")
    around = Surroundings(folders_around(source.path), script=os.path.abspath(source.path))
    calls = list(agent_calls(code, around))
    chosen = [call for call in calls if call.repeats] or ([] if only_loops else calls)
    started = [] if only_loops or any(call.prompts for call in chosen) else list(files_started(code, around))
    return iter([*(prompt for call in chosen for prompt in call.prompts), *started]) if chosen or started else None
