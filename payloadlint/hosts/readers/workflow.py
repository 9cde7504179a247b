"""Reads scheduled GitHub workflows: those of Actions, in YAML, and agentic ones, in Markdown."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from payloadlint.errors import InputError
from payloadlint.hosts.drivers import STEP_OUTPUT, Surroundings, sent_by
from payloadlint.hosts.embedded import ESCAPED, LITERAL, Prompt, PromptFile, units
from payloadlint.hosts.paths import existing, folders_around
from payloadlint.hosts.table import AS_WRITTEN
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.model import Driver, Host
from payloadlint.text.source import Source, Span, read_source
from payloadlint.text.yamltree import Node, load_yaml

_PROMPT_INPUTS = ("prompt", "direct_prompt", "override_prompt")
_FILE_INPUTS = ("prompt_file", "prompt-file")
_SPELLINGS = {'"': ESCAPED, "'": units(r"(''|\S)")}
_EXPRESSION = r"\$\{\{[^{}]*\}\}"
_IMPORT = r"\{\{#(?:runtime-)?import\??:? +([^\s{}:#]+\.md)(?:[:#][^{}\n]*)? *\}\}"
_STEPS = r"(?m)^(?:pre-agent-)?steps:"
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
                around, value = _surroundings(source, document, job, step), _scalar(source, node, name)
                if input_name == "run":
                    yield from sent_by(value, around)
                    continue
                driver = Driver(source.path, value.source.file_position(0)[0], around.when, _text(step, "uses"))
                yield _action_input(value, around, _with_command(driver, step), is_path=input_name in _FILE_INPUTS)


def _with_command(driver: Driver, step: Node) -> Driver:
    """Add the agent's command, which only Claude Code's action states, in its `claude_args`."""
    arguments = _text(step, "with", "claude_args")
    if driver.recipient.startswith("anthropics/claude-code") and arguments and "${{" not in arguments:
        with suppress(ValueError):
            driver = driver._replace(agent=shlex.join(["claude", "-p", *shlex.split(arguments, comments=True)]))
            return driver.noting("The action also gives the agent a GitHub token and tools of its own.")
    return driver.noting("The action starts the agent, so its command is not known.")


def _action_input(value: Prompt, around: Surroundings, driver: Driver, is_path: bool) -> Prompt | PromptFile:
    variable = re.fullmatch(r"\$\{\{ *env\.(\w+) *\}\}", value.source.text.strip())
    held = around.variables.get(variable[1], value) if variable else value
    text = held.source.text.strip()
    if not (is_path or re.fullmatch(_EXPRESSION, text)):
        return held.sent_by(driver, job=value.job)
    paths = existing([re.sub(r"\$\{\{ *github\.workspace *\}\}", ".", text)], folders_around(driver.path))
    return PromptFile(text, *value.source.file_position(0), paths, AS_WRITTEN, driver).sent_by(driver)


def _surroundings(source: Source, *scopes: Node) -> Surroundings:
    """Collect the folders and variables of the workflow, the job and the step. The innermost of these wins."""
    folders = folders_around(source.path)[::-1]  # a step starts at the root of the repository
    working_folder = ""
    variables = {"GITHUB_WORKSPACE": Prompt(source, ".", Span(0, 0), LITERAL, "")}
    for scope in scopes:
        if folder := _text(scope, "working-directory") or _text(scope, "defaults", "run", "working-directory"):
            working_folder = os.path.join(folders[0], folder)
        table = scope.get("env")
        if table is None or not isinstance(table.value, dict):
            continue
        for name, node in table.value.items():
            if isinstance(node.value, str):
                variables[name] = _scalar(source, node, "")
    when = ", ".join(_text(each, "cron") for each in scopes[0].children("on", "schedule"))
    if not os.path.isdir(working_folder):
        return Surroundings(folders, variables, when=when)
    return Surroundings((working_folder, *folders), variables, working_folder=working_folder, when=when)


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
    return AS_WRITTEN._replace(prerun=re.search(STEP_OUTPUT, text) is not None)


def read_agentic(source: Source) -> Iterator[Prompt | PromptFile] | None:
    header = _header(source)
    trigger = re.search(r"""(?m)^["']?on["']?:(.*(?:\n(?:[ \t#].*|$))*)""", header)
    if trigger is None:
        return None
    if not re.search(_SCHEDULED, trigger[1]):
        return iter(())
    name = re.search(r"(?m)^name: *(\S.*)", header)
    job = name[1].strip("\"' ") if name else Path(source.path).stem
    when = re.search(r"""\b(?:schedule: *|cron: *|\A *)["']?([\w*][^"'#\n]*)""", trigger[1])
    engine = re.search(r"(?m)^engine:(?:\s+id:)? *([\w-]+)", header)
    driver = Driver(source.path, 1, when[1].strip() if when else "", engine[1] if engine else "gh-aw")
    imports = list(_imports(source, driver))
    headers = [header]
    for path in (path for each in imports for path in each.paths):
        with suppress(InputError):
            headers.append(_header(read_source(path)))
    # The host replaces each macro with the file that it names, which is checked by itself.
    text = re.sub(_IMPORT, lambda macro: " " * len(macro[0]), source.text)
    host = AS_WRITTEN._replace(prerun=text != source.text or any(re.search(_STEPS, each) for each in headers))
    prompt = Prompt(source, text, Span(0, len(text)), lambda _, span: LITERAL(text, span), job, host)
    found: list[Prompt | PromptFile] = [prompt.sent_by(driver), *imports]
    return iter(found)


def _header(source: Source) -> str:
    """Return the front matter as text, since the host accepts some that a YAML parser may not."""
    return "\n".join(source.lines[row] for row in find_front_matter(source).rows)


def _imports(source: Source, driver: Driver) -> Iterator[PromptFile]:
    """Yield the files of this repository that an agentic workflow takes into its prompt."""
    places = {found.start(): found[1] for found in re.finditer(_IMPORT, source.text)}
    if listed := re.search(r"(?m)^imports:.*(?:\n[ \t#-].*)*", source.text):
        names = re.compile(r"[\w./-]+\.md(?![\w@])").finditer(source.text, *listed.span())
        places |= {name.start(): name[0] for name in names}
    part = AS_WRITTEN._replace(prerun=True, fragment=True)
    for start, name in sorted(places.items()):
        if paths := existing([name.lstrip("/")], folders_around(source.path)):
            yield PromptFile(name, *source.position(start), paths, part, driver)
