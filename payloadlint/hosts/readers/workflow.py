"""Reads scheduled GitHub workflows: those of Actions, in YAML, and agentic ones, in Markdown."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from payloadlint.hosts.drivers import STEP_OUTPUT, Surroundings, agent_calls, existing, files_started, folders_around
from payloadlint.hosts.prompt import ESCAPED, LITERAL, Prompt, PromptFile, units
from payloadlint.hosts.table import VERBATIM
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.model import Driver, Host
from payloadlint.text.source import Source, Span
from payloadlint.text.yamltree import Node, load_yaml

_PROMPT_INPUTS = ("prompt", "direct_prompt", "override_prompt")
_FILE_INPUTS = ("prompt_file", "prompt-file")
_SPELLINGS = {'"': ESCAPED, "'": units(r"(''|\S)")}
_EXPRESSION = r"\$\{\{[^{}]*\}\}"
_SCHEDULED = r"(?m)^[^#\n]{0,80}\bschedule\b|\A\W{0,4}(?:hourly|daily|(?:\w+-)?weekly|every)\b"


def read_workflow(source: Source) -> Iterator[Prompt | PromptFile] | None:
    document = load_yaml(source, Span(0, len(source.text)))
    jobs = document.get("jobs")
    if jobs is None or not isinstance(jobs.value, dict):
        return None
    return _prompts(source, document, jobs.value if document.get("on", "schedule") else {})


def _prompts(source: Source, document: Node, jobs: dict[str, Node]) -> Iterator[Prompt | PromptFile]:
    seen: set[Span] = set()  # an alias repeats a prompt, not its place
    for key, job in jobs.items():
        if _is_disabled(job):
            continue
        name = _text(job, "name") or key
        for step in (job, *job.children("steps")):
            nodes = {name: step.get("with", name) for name in (*_PROMPT_INPUTS, *_FILE_INPUTS)}
            for input_name, node in (nodes | {"run": step.get("run")}).items():
                if node is None or not isinstance(node.value, str) or node.span in seen or _is_disabled(step):
                    continue
                seen.add(node.span)
                if input_name == "run":
                    yield from _run_step(_scalar(source, node, name), _surroundings(source, document, job, step))
                else:
                    yield _action_input(source, _scalar(source, node, name), is_path=input_name in _FILE_INPUTS)


def _action_input(source: Source, value: Prompt, is_path: bool) -> Prompt | PromptFile:
    text = value.source.text.strip()
    if not (is_path or re.fullmatch(_EXPRESSION, text)):
        return value
    paths = existing([re.sub(r"\$\{\{ *github\.workspace *\}\}", ".", text)], folders_around(source.path))
    line, column = value.source.file_position(0)
    return PromptFile(text, line, column, paths, VERBATIM._replace(driver=Driver(source.path, line, "AGENT")))


def _run_step(code: Prompt, around: Surroundings) -> Iterator[Prompt | PromptFile]:
    for call in agent_calls(code, around):
        yield from call.prompts
    yield from files_started(code, around)


def _surroundings(source: Source, *scopes: Node) -> Surroundings:
    """Collect the folders and variables of the workflow, the job and the step. The innermost of these wins."""
    folders = folders_around(source.path)
    variables = {"GITHUB_WORKSPACE": Prompt(source, ".", Span(0, 0), LITERAL, "")}
    for scope in scopes:
        if folder := _text(scope, "working-directory") or _text(scope, "defaults", "run", "working-directory"):
            folders = (*(os.path.join(base, folder) for base in folders_around(source.path)), *folders)
        table = scope.get("env")
        if table is None or not isinstance(table.value, dict):
            continue
        for name, node in table.value.items():
            if isinstance(node.value, str):
                variables[name] = _scalar(source, node, "")
    return Surroundings(folders, variables)


def _text(node: Node, *keys: str) -> str:
    found = node.get(*keys)
    return found.value if found and isinstance(found.value, str) else ""


def _is_disabled(node: Node) -> bool:
    return _text(node, "if") in ("false", "${{ false }}")


def _scalar(source: Source, node: Node, job: str) -> Prompt:
    """Return a YAML scalar as a prompt, placed without its anchor, tag, quotes or block header."""
    properties = re.compile(r"(?:[&!]\S*+\s++){0,2}").match(source.text, *node.span)
    start, end = properties.end() if properties else node.span.start, node.span.end
    if node.style in ("|", ">"):
        written = Span(min(source.text.find("\n", start) % (len(source.text) + 1), end), end)
    else:
        written = Span(start + 1, end - 1) if node.style else Span(start, end)
    return Prompt(source, str(node.value), written, _SPELLINGS.get(node.style, LITERAL), job, _host(str(node.value)))


def _host(text: str) -> Host:
    return VERBATIM._replace(prerun=re.search(STEP_OUTPUT, text) is not None)


def read_agentic(source: Source) -> Iterator[Prompt] | None:
    # Read by line, since the host accepts front matter that a YAML parser may not.
    header = "\n".join(source.lines[row] for row in find_front_matter(source).rows)
    trigger = re.search(r"""(?m)^["']?on["']?:(.*(?:\n(?:[ \t#].*|$))*)""", header)
    if trigger is None:
        return None
    if not re.search(_SCHEDULED, trigger[1]):
        return iter(())
    name = re.search(r"(?m)^name: *(\S.*)", header)
    host = VERBATIM._replace(prerun=re.search(r"(?m)^(?:pre-agent-)?steps:", header) is not None)
    job = name[1].strip("\"' ") if name else Path(source.path).stem
    return iter([Prompt(source, source.text, Span(0, len(source.text)), LITERAL, job, host)])
