"""Finds the calls of an agent in shell code, and the prompt that each call is given."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from payloadlint.errors import InputError
from payloadlint.hosts.dataflow import Origin, Piece, Tracer
from payloadlint.hosts.defaults import Defaults, runs_whenever
from payloadlint.hosts.embedded import LITERAL, Prompt, PromptFile, Units, units
from payloadlint.hosts.invocation import with_command
from payloadlint.hosts.looping import ShellLoop
from payloadlint.hosts.paths import existing, folders_around
from payloadlint.hosts.table import AS_WRITTEN, SOURCE_CODE, is_named_as_a_prompt, matches
from payloadlint.payload.model import Driver, Host
from payloadlint.shell.calls import SHELLS, Call, code_words, wrapped_calls
from payloadlint.shell.meaning import programs, valued_options
from payloadlint.shell.syntax import Stage, unquote
from payloadlint.text.source import Source, Span, read_source

STEP_OUTPUT = r"\$\{\{\s{0,4}(?:steps|needs)\."
_PROMPT_FLAGS = {"-p", "--print", "--prompt", "--message", "exec", "run", "-t", "--text", "-x"}
_FILE_FLAGS = {"-f", "--file", "--message-file", "--prompt-file", "-i", "--instructions"}
# These programs do not start an agent whose name is among their arguments.
_NOT_WRAPPERS = {"payloadlint", "echo", "printf", "cd", "grep", "which", "type", "pgrep", "pkill", "mkdir", "install"}
_FILE_TOOLS = {"cat", "chmod", "cp", "git", "ls", "mv", "rm", "sed", "test", "[", "dirname", "basename"}
# Any other, as in `claude mcp add` or `openclaw message send`, gives the agent no prompt.
_PROMPT_SUBCOMMANDS = {"exec", "e", "run", "agent", "chat", "prompt", "resume", "session", "cron", "system"}
_PROMPT_OPTION = r"--(?:prompt|task|instructions?)(?:[-_](?:file|path))?"
_STARTED = r"\.(?:(?:ba|z)?sh|py|[cm]?[jt]s|ps1)\b"
# A shell that one of these starts is on this machine, as this user.
_LOCAL_WRAPPERS = {"env", "exec", "flock", "nice", "nohup", "root", "timeout"}
_WORDS_BEFORE_A_PROGRAM = 16
_WORDS_IN_A_PROMPT = 6
_LONGEST_CODE = 256 * 1024
_MOST_PIPES = 2000
# A word's single-quoted, double-quoted and bare parts, and how each spells its characters.
_PARTS = r"""(?s)\$?'([^']*)'|"((?:[^"\\]|\\.)*+)"|((?:[^'"\\$]|\\.|\$(?!'))++)"""
_SPELLINGS = {1: LITERAL, 2: units(r"""(\\["\\$`]|\S)"""), 3: units(r"\\\s|(\\.|\S)")}
_HEREDOC = units(r"(\\[\\$`]|\S)")


class Surroundings(NamedTuple):
    folders: tuple[str, ...]  # where the code may be started from, the likeliest first
    variables: Mapping[str, Prompt] = {}
    stdin: Prompt | None = None
    script: str = ""  # its `$0`
    working_folder: str = ""  # where it is started from, if that is stated
    when: str = ""  # the schedule on which the code runs


class AgentCall(NamedTuple):
    prompts: list[Prompt | PromptFile]
    repeats: bool


def may_call_an_agent(code: str) -> bool:
    return not {"agent", *programs("agents")}.isdisjoint(re.findall(r"[a-z][a-z-]*", code))


def line_naming_an_agent(source: Source) -> int | None:
    """Return the first line, comments and messages aside, that has an agent's name and an option for unattended use."""
    call = rf"\b(?:{'|'.join(sorted(programs('agents')))}) (?:-p|--print|exec|run|--dangerously|--yolo)\b"
    found = re.search(rf"(?m)^(?![ \t]*(?:#|echo |log)).{{0,200}}?{call}", source.text)
    return source.row(found.start()) + 1 if found else None


def sent_by(code: Prompt, around: Surroundings) -> Iterator[Prompt | PromptFile]:
    """Yield the prompts that a scheduled command sends, and the scripts and payloads that it starts."""
    for call in _agent_calls(code, around):
        yield from call.prompts
    yield from _files_started(code, around)


def _agent_calls(code: Prompt, around: Surroundings) -> Iterator[AgentCall]:
    if may_call_an_agent(" ".join([code.source.text, *(each.source.text for each in around.variables.values())])):
        yield from _ShellCode(code, around).agent_calls()


def _files_started(code: Prompt, around: Surroundings) -> Iterator[PromptFile]:
    if re.search(f"{_STARTED}|payloadlint", code.source.text):
        yield from _ShellCode(code, around).files_started()


def read_script(source: Source, only_loops: bool = False) -> Iterator[Prompt | PromptFile] | None:
    """Return the prompts that a shell script sends from its loop.

    If it has no loop, something else repeats the whole script, so every call counts. If it sends no prompt itself,
    the result is the scripts and payloads that it starts.
    """
    code = Prompt(source, source.text, Span(0, len(source.text)), LITERAL, "")
    around = Surroundings(folders_around(source.path), script=os.path.abspath(source.path))
    calls = list(_agent_calls(code, around))
    chosen = [call for call in calls if call.repeats] or ([] if only_loops else calls)
    prompts = [prompt for call in chosen for prompt in call.prompts]
    if not any(isinstance(prompt, Prompt) or prompt.paths for prompt in prompts):
        prompts += [each for each in _files_started(code, around) if each.driver.when or not only_loops]
    return iter(prompts) if chosen or prompts else None


class _ShellCode:
    def __init__(self, code: Prompt, around: Surroundings) -> None:
        text = code.source.text
        # The grammar's error recovery is quadratic in the length of a pipeline.
        if len(text) > _LONGEST_CODE or text.count("|") > _MOST_PIPES:
            raise code.source.error(0, f"a script is limited to 256 KiB and {_MOST_PIPES} pipes")
        self._code = code
        self._around = around
        self._tracer = Tracer(text, {name: each.source.text for name, each in around.variables.items()}, around.script)
        moves = [stage for stage in self._tracer.stages if len(stage.words) > 1 and stage.words[0].text == "cd"]
        targets = [path for stage in moves for path in self._tracer.values(self._tracer.node(stage.words[-1]))]
        moved = (os.path.join(base, os.path.expanduser(path)) for path in targets for base in around.folders)
        self._folders = (*filter(os.path.isdir, moved), *around.folders)
        self._moves = [stage for stage in moves if not stage.flow.substituted]

    def agent_calls(self) -> Iterator[AgentCall]:
        reported: set[tuple[bool, int]] = set()  # the branches of a script often send one text
        for stage in self._tracer.stages:
            if command := self._agent_command(stage):
                repeats = self._tracer.loop_around(stage) is not None
                given = [each for each in self._prompts_given(stage, command) if (repeats, each[0].id) not in reported]
                reported |= {(repeats, node.id) for node, prompt in given if isinstance(prompt, Prompt)}
                yield AgentCall([prompt for _, prompt in given], repeats)
            elif inner := self._inner_code(stage):
                repeats = self._tracer.loop_around(stage) is not None
                for call in _agent_calls(inner, self._around._replace(folders=self._folders)):
                    yield AgentCall([self._from_inner(stage, each) for each in call.prompts], call.repeats or repeats)

    def _from_inner(self, stage: Stage, prompt: Prompt | PromptFile) -> Prompt | PromptFile:
        """Complete the driver of a prompt that an inner shell sends with what the command around that shell says."""
        assert prompt.driver
        driver = prompt.driver._replace(folder=prompt.driver.folder or self._folder(stage, []))
        program = stage.program.rpartition("/")[2]
        if program not in SHELLS | _LOCAL_WRAPPERS:
            driver = driver._replace(agent="").noting(f"The agent's command is not known, since `{program}` starts it.")
        if not driver.every:
            driver = self._with_loop(driver, stage, Defaults(self._tracer), "")
        return prompt.sent_by(driver)

    def files_started(self) -> Iterator[PromptFile]:
        for stage in self._tracer.stages:
            if inner := self._inner_code(stage):
                yield from _files_started(inner, self._around._replace(folders=self._folders))
            elif stage.node_type == "command" and stage.program not in _NOT_WRAPPERS - {"payloadlint"} | _FILE_TOOLS:
                texts = [word.text.rpartition("/")[2] for word in stage.words]
                is_a_tick = "payloadlint" in texts and not {"run", "render"}.isdisjoint(texts)
                ending = r"\.(?:md|txt)$" if is_a_tick else f"{_STARTED}$"
                words = self._tracer.words(stage)
                for node in words[:_WORDS_BEFORE_A_PROGRAM]:
                    if paths := self._existing([name for name in self._names(node) if re.search(ending, name)]):
                        line, column = self._code.source.file_position(node.start_byte)
                        driver = Driver(self._code.source.path, line, self._around.when)
                        driver = self._with_loop(driver, stage, Defaults(self._tracer), "")
                        if node != words[-1] and not is_a_tick:
                            driver = driver.noting(f"{driver.path}:{line} passes arguments, which are not applied.")
                        started = PromptFile(self._names(node)[0], line, column, paths, None, driver)
                        yield from [started] if is_a_tick else [started, *self._prompts_passed(started, words)]
                        break

    def _prompts_passed(self, started: PromptFile, words: list[Node]) -> list[PromptFile]:
        """Return the files that a script is started with, as in `sandbox.sh --prompt job.md`, if it names an agent."""
        given = [node for flag, node in pairwise(words) if re.fullmatch(_PROMPT_OPTION, self._tracer.written(flag))]
        paths = self._existing([name for node in given for name in self._names(node) if _is_text_file(name)])
        with suppress(InputError):
            if paths and may_call_an_agent(read_source(started.paths[0], allow_mixed=True).text):
                driver = started.driver._replace(notes=(f"The agent is started by {os.path.basename(started.name)}.",))
                return [started._replace(paths=paths, host=AS_WRITTEN._replace(templated=True)).sent_by(driver)]
        return []

    def _names(self, node: Node) -> list[str]:
        """List the paths that a word can be. What follows an unknown folder is given as an absolute path."""
        ending = re.fullmatch(r"\$\{?\w+\}?(/[\w./-]+)", unquote(self._tracer.written(node)))
        return self._tracer.values(node) or ([ending[1]] if ending else [])

    def _existing(self, names: list[str]) -> tuple[str, ...]:
        return existing(names, self._folders, self._code.source.path)

    def _inner_code(self, stage: Stage) -> Prompt | None:
        """Return the script of a `bash -lc '…'`, wherever in the command that stands."""
        calls = (Call(stage.words[index:], stage) for index in range(min(len(stage.words), _WORDS_BEFORE_A_PROGRAM)))
        words = next((code_words(call) for call in calls if call.program in SHELLS), ())
        return self._written(self._tracer.node(words[0]), AS_WRITTEN, self._code.job) if words else None

    def _agent_command(self, stage: Stage) -> list[Node]:
        """Return a command's words from the agent's name on. A user name or a wrapper may come before that."""
        words = self._tracer.words(stage)
        function = self._tracer.functions.get(stage.words[0].text) if stage.words else None
        if function and not re.search(r"\$\{?[@*]", self._tracer.written(function)):
            words = words[:1]  # the script's own function is no wrapper, since it does not run its arguments
        # `agent` is Cursor's program, and too common a word to count anywhere but as the command.
        commands = {call.words[0].start for call in wrapped_calls(stage)}
        for index, node in enumerate(words[:_WORDS_BEFORE_A_PROGRAM]):
            is_command = node.start_byte in commands
            values = [value for value in self._tracer.values(node) if is_command or " " not in value]
            names = {word.rpartition("/")[2].partition("@")[0] for value in values for word in value.split()[:4]}
            if not names.isdisjoint(_NOT_WRAPPERS):
                break
            if not names.isdisjoint(programs("agents")) or (is_command and "agent" in names):
                following = self._tracer.written(words[index + 1]) if index + 1 < len(words) else ""
                if following in _PROMPT_SUBCOMMANDS or not re.fullmatch("[a-z][a-z-]*", following):
                    return words[index:]
        return []

    def _prompts_given(self, stage: Stage, command: list[Node]) -> Iterator[tuple[Node, Prompt | PromptFile]]:
        tracer = self._tracer
        pieces, slots = self._given(stage, command)
        if any(piece.origin is Origin.RENDERED for piece in pieces):
            return
        line, column = self._code.source.file_position(command[0].start_byte)
        job = self._code.job or f"line {line}"
        pieces = [piece for piece in pieces if piece.origin is not Origin.INHERITED or self._inherited(piece)]
        main = self._main_prompt(pieces, command)
        live = any(each.origin in (Origin.FILE, Origin.OUTPUT) for each in pieces if each not in main[:1])
        host = AS_WRITTEN._replace(prerun=live or re.search(STEP_OUTPUT, tracer.text) is not None)
        plain = Driver(self._code.source.path, line, self._around.when, self._agent_name(command[0]))
        if len(pieces) > 1 or any(piece.edited for piece in pieces):
            plain = plain.noting("The driver also fills in the prompt or adds to it; a payload does that with queries.")

        def driver(node: Node | None = None, path: str = "", text: str = "") -> Driver:
            defaults = Defaults(tracer, node, path)
            placed = plain._replace(folder=self._folder(stage, self._names(node) if node else []))
            return self._with_loop(with_command(placed, tracer, stage, slots, defaults), stage, defaults, text, path)

        if not pieces and self._around.stdin:
            yield command[0], self._around.stdin.sent_by(driver(), AS_WRITTEN, job)
        has_one_prompt = all(runs_whenever(piece.node, command[0]) for piece in main)
        for piece in pieces:
            own_host = host if piece in main else host._replace(prerun=True, fragment=True)
            if piece.origin is Origin.WRITTEN:
                if has_one_prompt and not runs_whenever(piece.node, command[0]):
                    continue  # what the script only sometimes adds may well be true at those times
                written = self._written(piece.node, own_host._replace(templated=True), job)
                yield piece.node, written.sent_by(driver(text=written.source.text) if piece in main else plain)
            elif piece.origin is Origin.INHERITED and (prompt := self._inherited(piece)):
                yield piece.node, prompt.sent_by(driver(), own_host._replace(prerun=live or prompt.host.prerun), job)
            elif piece in main:
                names = [name.removeprefix("@") for name in self._names(piece.node) if piece.origin is Origin.FILE]
                line, column = self._code.source.file_position((piece.node if names else command[0]).start_byte)
                name = names[0] if names else unquote(tracer.written(piece.node))
                lead = PromptFile(name, line, column, (), host._replace(templated=piece.edited), plain)
                paths = self._existing(list(filter(_is_text_file, names)))
                for path in paths:
                    yield piece.node, lead._replace(paths=(path,)).sent_by(driver(piece.node, path))
                if not paths:
                    yield piece.node, lead

    def _given(self, stage: Stage, command: list[Node]) -> tuple[list[Piece], dict[int, str]]:
        """Return all the text that an agent is given, and the placeholder for each argument that gives some."""
        self._tracer.start_over()
        arguments: dict[int, tuple[list[Piece], str]] = {}
        for before, node in pairwise(command):
            given, slot = self._argument(self._tracer.written(before), node, is_last=node == command[-1])
            if given:
                arguments[node.id] = given, slot
        pieces = self._tracer.input_of(stage)
        slots = {}
        for key, (given, slot) in reversed(arguments.items()):
            # In `cat PROMPT.md | claude -p "$@"` the arguments are more options.
            if not pieces or any(piece.origin is not Origin.UNKNOWN for piece in given):
                pieces, slots[key] = given + pieces, slot
        return pieces, slots

    def _agent_name(self, word: Node) -> str:
        values = (each for value in self._tracer.values(word) for each in value.split()[:4])
        names = (each.rpartition("/")[2].partition("@")[0] for each in values)
        return " or ".join(dict.fromkeys(name for name in names if name in {"agent", *programs("agents")}))

    def _folder(self, stage: Stage, prompt_names: list[str]) -> str:
        """Return the folder that a command runs in, if a relative path to its prompt or a `cd` shows that."""
        for name in prompt_names:
            if not name.startswith(("/", "~")):
                return next((each for each in self._folders if os.path.isfile(os.path.join(each, name))), "")
        call = self._tracer.node(stage.words[0])
        earlier = [move for move in self._moves if move.span.start < stage.span.start]
        targets = [
            self._tracer.node(move.words[-1]) for move in earlier if move.flow.function in (None, stage.flow.function)
        ]
        targets = [word for word in targets if runs_whenever(word, call)]
        target = Defaults(self._tracer).value(targets[-1]) if targets else None
        if not (target and target.strip("./")):  # `..` depends on where the script was started
            return self._around.working_folder
        tries = (os.path.join(base, os.path.expanduser(target)) for base in self._around.folders)
        return next(filter(os.path.isdir, tries), "")

    def _with_loop(self, driver: Driver, stage: Stage, defaults: Defaults, text: str, path: str = "") -> Driver:
        """Add what the loop around a command says, if there is one. The prompt is `text`, or the file at `path`."""
        found = self._tracer.loop_around(stage)
        if found is None:
            return driver
        with suppress(InputError):
            text = read_source(path).text if path else text
        return ShellLoop(self._tracer, defaults, *found).describe(driver, text, self._code.source.file_position(0)[0])

    def _argument(self, flag: str, node: Node, is_last: bool) -> tuple[list[Piece], str]:
        """Return the text that an argument gives the agent, and its placeholder in a `payloadlint run` line."""
        tracer = self._tracer
        if not {flag, tracer.written(node).partition("=")[0]}.isdisjoint(valued_options("agents")):
            return [], ""
        names = tracer.values(node)
        if names and all(re.fullmatch(r"[A-Z]\w+\(.*\)", name) for name in names):
            return [], ""  # one of several tools after --allowedTools
        if flag in _FILE_FLAGS and names and all(map(_is_text_file, names)) and "." in names[0]:
            return tracer.file_at(node), "{prompt-file}"
        if names and all(re.fullmatch(r"@\S+", name) for name in names):
            return [Piece(Origin.FILE, node)], "{prompt}"
        is_the_prompt = flag in _PROMPT_FLAGS or (is_last and flag not in ("--model", "-m", "--max-turns", "--resume"))
        if flag in _PROMPT_FLAGS and len(names) == 1 and re.fullmatch(r"/[\w:-]+", names[0]):
            return [Piece(Origin.WRITTEN, node)], "{prompt}"
        if flag in _PROMPT_FLAGS and names and all(re.fullmatch(r"\S+\.md", name) for name in names):
            return tracer.file_at(node), "{prompt}"  # the agent is left to read it
        known = (Origin.WRITTEN, Origin.FILE, Origin.INHERITED, Origin.RENDERED)
        pieces = tracer.text_of(node)
        return pieces if is_the_prompt or any(piece.origin in known for piece in pieces) else [], "{prompt}"

    def _main_prompt(self, pieces: list[Piece], command: list[Node]) -> list[Piece]:
        """Pick the prompt from all that the agent is given: the files named as prompts, or else the first text."""
        tracer = self._tracer
        files = [p for p in pieces if p.origin is Origin.FILE and all(map(_is_text_file, tracer.values(p.node)))]
        if named := [piece for piece in files if self._is_named_as_a_prompt(piece.node)]:
            return named
        written = [piece for piece in pieces if piece.origin in (Origin.WRITTEN, Origin.INHERITED)]
        whole = [p for p in written if p.node in command or len(tracer.own_words(p.node)) >= _WORDS_IN_A_PROMPT]
        if files:  # `Follow these instructions: $(cat task.md)` only introduces the prompt
            whole = [piece for piece in whole if not _introduces(tracer.own_words(piece.node))]
        return ([piece for piece in pieces if piece in files or piece in whole] or written or pieces)[:1]

    def _is_named_as_a_prompt(self, node: Node) -> bool:
        return any(map(is_named_as_a_prompt, (self._tracer.written(node), *self._tracer.values(node))))

    def _inherited(self, piece: Piece) -> Prompt | None:
        prompt = self._around.variables.get(self._tracer.name(piece.node))
        return prompt if prompt and " " in prompt.source.text.strip() else None

    def _written(self, node: Node, host: Host, job: str) -> Prompt:
        text, span = self._tracer.written(node), Span(node.start_byte, node.end_byte)
        spelling: Units = LITERAL
        if node.type != "heredoc_body":
            text, spelling = unquote(text), _word_spelling
        elif node.parent and re.match(r"<<-? *\w", self._tracer.written(node.parent)):
            text, spelling = re.sub(r"\\([\\$`])", r"\1", text), _HEREDOC
        return Prompt(self._code.source, text, span, spelling, job, host).inside(self._code)


def _introduces(words: list[str]) -> bool:
    return len(words) < _WORDS_IN_A_PROMPT and bool(
        re.search("(?i)follow|instruction|prompt|iteration", " ".join(words))
    )


def _is_text_file(name: str) -> bool:
    return not matches(rf"{SOURCE_CODE}|\.(?:jsonl?|ya?ml|toml|log|csv|diff|patch|out|lock|png|jpe?g|sh)$", name)


def _word_spelling(text: str, span: Span) -> list[Span]:
    parts = ((part, part.lastindex or 0) for part in re.compile(_PARTS).finditer(text, *span))
    return [unit for part, group in parts for unit in _SPELLINGS[group](text, Span(*part.span(group)))]
