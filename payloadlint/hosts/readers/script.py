"""A shell script that calls an agent."""

import os
from collections.abc import Iterator

from payloadlint.hosts.drivers import Surroundings, agent_calls, folders_around
from payloadlint.hosts.prompt import LITERAL, Prompt, PromptFile
from payloadlint.text.source import Source, Span


def read(source: Source, only_loops: bool = False) -> Iterator[Prompt | PromptFile] | None:
    """The calls in its loop. With no loop, something else repeats the whole script, so all of them."""
    code = Prompt(source, source.text, Span(0, len(source.text)), LITERAL, "")
    calls = list(agent_calls(code, Surroundings(folders_around(source.path), script=os.path.abspath(source.path))))
    chosen = [call for call in calls if call.repeats] or ([] if only_loops else calls)
    return (prompt for call in chosen for prompt in call.prompts) if chosen else None
