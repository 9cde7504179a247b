"""Finds the calls of an agent in shell code, and the prompt that each call is given."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from payloadlint.config.project import git_root_of
from payloadlint.hosts.dataflow import Origin, Piece, Tracer
from payloadlint.hosts.prompt import LITERAL, Prompt, PromptFile, Units, units
from payloadlint.hosts.table import VERBATIM, row_of
from payloadlint.payload.model import Driver, Host
from payloadlint.shell.calls import SHELLS, Call, code_words, wrapped_calls
from payloadlint.shell.meaning import programs, valued_options
from payloadlint.shell.syntax import Stage, unquote
from payloadlint.text.source import STDIN, Source, Span

STEP_OUTPUT = r"\$\{\{\s{0,4}(?:steps|needs)\."
_PROMPT_FLAGS = {"-p", "--print", "--prompt", "--message", "exec", "run", "-t", "--text", "-x"}
_FILE_FLAGS = {"-f", "--file", "--message-file", "--prompt-file", "-i", "--instructions"}
# These programs do not start an agent whose name is among their arguments.
_NOT_WRAPPERS = {"payloadlint", "echo", "printf", "cd", "grep", "which", "type", "pgrep", "pkill", "mkdir", "install"}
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


class AgentCall(NamedTuple):
    prompts: list[Prompt | PromptFile]
    repeats: bool


def folders_around(path: str) -> tuple[str, ...]:
    """List the folders that a driver may be started from: its own, then those above it in the project."""
    if path == STDIN:
        return (".",)
    folders = [os.path.dirname(os.path.abspath(path))]
    top = os.path.join(git_root_of(folders[0]) or os.getcwd(), "")
    while os.path.realpath(folders[-1]).startswith(top) and folders[-1] != os.path.dirname(folders[-1]):
        folders.append(os.path.dirname(folders[-1]))
    return (*folders, os.path.abspath(path).rpartition(f"{os.sep}.github{os.sep}")[0] or folders[0])


def existing(names: Iterable[str], folders: tuple[str, ...]) -> tuple[str, ...]:
    """Return the path of each name that is a file, from the first folder that has it."""
    tries = ((os.path.join(folder, os.path.expanduser(name)) for folder in folders) for name in names)
    found = (next(filter(os.path.isfile, paths), None) for paths in tries)
    return tuple(dict.fromkeys(os.path.normpath(path) for path in found if path))


def may_call_an_agent(code: str) -> bool:
    return not {"agent", *programs("agents")}.isdisjoint(re.findall(r"[a-z][a-z-]*", code))


def agent_calls(code: Prompt, around: Surroundings) -> Iterator[AgentCall]:
    if may_call_an_agent(" ".join([code.source.text, *(each.source.text for each in around.variables.values())])):
        yield from _ShellCode(code, around).agent_calls()


def files_started(code: Prompt, around: Surroundings) -> Iterator[PromptFile]:
    """Yield the shell scripts that this code starts, and the payloads that it gives to payloadlint."""
    if re.search(r"\.(?:ba)?sh\b|payloadlint", code.source.text):
        yield from _ShellCode(code, around).files_started()


def read_script(source: Source, only_loops: bool = False) -> Iterator[Prompt | PromptFile] | None:
    """Return the prompts that a shell script sends from its loop.

    If it has no loop, something else repeats the whole script, so every call counts. If it sends no prompt itself,
    the result is the scripts and payloads that it starts.
    """
    code = Prompt(source, source.text, Span(0, len(source.text)), LITERAL, "")
    around = Surroundings(folders_around(source.path), script=os.path.abspath(source.path))
    calls = list(agent_calls(code, around))
    chosen = [call for call in calls if call.repeats] or ([] if only_loops else calls)
    started = [] if only_loops or any(call.prompts for call in chosen) else list(files_started(code, around))
    return iter([*(prompt for call in chosen for prompt in call.prompts), *started]) if chosen or started else None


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

    def agent_calls(self) -> Iterator[AgentCall]:
        reported: set[tuple[int, int]] = set()  # the branches of a script often send one prompt
        for stage in self._tracer.stages:
            if command := self._agent_command(stage):
                repeats = self._tracer.repeats(stage)
                prompts = {(repeats, node.id): prompt for node, prompt in self._prompts_given(stage, command)}
                yield AgentCall([prompt for key, prompt in prompts.items() if key not in reported], repeats)
                reported |= prompts.keys()
            elif inner := self._inner_code(stage):
                for call in agent_calls(inner, self._around._replace(folders=self._folders)):
                    yield call._replace(repeats=call.repeats or self._tracer.repeats(stage))

    def files_started(self) -> Iterator[PromptFile]:
        for stage in self._tracer.stages:
            if inner := self._inner_code(stage):
                yield from files_started(inner, self._around._replace(folders=self._folders))
            elif stage.words and stage.words[0].text not in _NOT_WRAPPERS - {"payloadlint"}:
                texts = [word.text.rpartition("/")[2] for word in stage.words]
                is_a_tick = "payloadlint" in texts and not {"run", "render"}.isdisjoint(texts)
                endings = (".md", ".txt") if is_a_tick else (".sh", ".bash")
                for node in self._tracer.words(stage)[:_WORDS_BEFORE_A_PROGRAM]:
                    names = [name for name in self._tracer.values(node) if name.endswith(endings)]
                    if paths := existing(names, self._folders):
                        yield self._prompt_file(node, paths, None)
                        break

    def _inner_code(self, stage: Stage) -> Prompt | None:
        """Return the script of a `bash -lc '…'`, wherever in the command that stands."""
        calls = (Call(stage.words[index:], stage) for index in range(min(len(stage.words), _WORDS_BEFORE_A_PROGRAM)))
        words = next((code_words(call) for call in calls if call.program in SHELLS), ())
        return self._written(self._tracer.node(words[0]), VERBATIM, self._code.job) if words else None

    def _agent_command(self, stage: Stage) -> list[Node]:
        """Return a command's words from the agent's name on. A user name or a wrapper may come before that."""
        words = self._tracer.words(stage)
        # `agent` is Cursor's program, and too common a word to count anywhere but as the command.
        commands = {call.words[0].start for call in wrapped_calls(stage)}
        for index, node in enumerate(words[:_WORDS_BEFORE_A_PROGRAM]):
            is_command = node.start_byte in commands
            values = [value for value in self._tracer.values(node) if is_command or " " not in value]
            names = {word.rpartition("/")[2].partition("@")[0] for value in values for word in value.split()[:4]}
            if not names.isdisjoint(_NOT_WRAPPERS):
                break
            if not names.isdisjoint(programs("agents")) or (is_command and "agent" in names):
                return words[index:]
        return []

    def _prompts_given(self, stage: Stage, command: list[Node]) -> Iterator[tuple[Node, Prompt | PromptFile]]:
        tracer = self._tracer
        tracer.start_over()
        pieces: list[Piece] = []
        agent = [tracer.written(node) for node in command]
        for index, node in enumerate(command[1:], 1):
            given, slot = self._argument(agent[index - 1], node, is_last=index == len(command) - 1)
            if given:
                pieces += given
                agent[index] = slot
        pieces += tracer.input_of(stage)
        if any(piece.origin is Origin.RENDERED for piece in pieces):
            return
        line = self._code.source.file_position(command[0].start_byte)[0]
        job = self._code.job or f"line {line}"
        pieces = [piece for piece in pieces if piece.origin is not Origin.INHERITED or self._inherited(piece)]
        if not pieces and self._around.stdin:
            yield command[0], self._around.stdin.sent_by(VERBATIM, job)
        main = self._main_prompt(pieces, command)
        live = any(each.origin in (Origin.FILE, Origin.OUTPUT) for each in pieces if each not in main[:1])
        host = VERBATIM._replace(prerun=live or re.search(STEP_OUTPUT, tracer.text) is not None)
        driver = Driver(self._code.source.path, line, " ".join(agent))
        for piece in pieces:
            own_host = host if piece in main else host._replace(prerun=True, fragment=True)
            if piece.origin is Origin.WRITTEN:
                yield piece.node, self._written(piece.node, own_host._replace(templated=True), job)
            elif piece.origin is Origin.INHERITED and (prompt := self._inherited(piece)):
                yield piece.node, prompt.sent_by(own_host._replace(prerun=live or prompt.host.prerun), job)
            elif piece in main:
                names = tracer.values(piece.node) if piece.origin is Origin.FILE else []
                paths = existing((name.removeprefix("@") for name in names), self._folders)
                sender = host._replace(templated=piece.edited, driver=driver)
                yield piece.node, self._prompt_file(piece.node, paths, sender)

    def _argument(self, flag: str, node: Node, is_last: bool) -> tuple[list[Piece], str]:
        """Return the text that an argument gives the agent, and its placeholder in a `payloadlint run` line."""
        tracer = self._tracer
        if not {flag, tracer.written(node).partition("=")[0]}.isdisjoint(valued_options("agents")):
            return [], ""
        names = tracer.values(node)
        if flag in _FILE_FLAGS and names and all(map(_is_text_file, names)) and "." in names[0]:
            return tracer.file_at(node), "{prompt-file}"
        if names and all(re.fullmatch(r"@\S+", name) for name in names):
            return [Piece(Origin.FILE, node)], "{prompt}"
        is_the_prompt = flag in _PROMPT_FLAGS or (is_last and flag not in ("--model", "-m", "--max-turns", "--resume"))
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
        names = [os.path.basename(name) for name in (self._tracer.written(node), *self._tracer.values(node))]
        return any(re.search("(?i)prompt|instruction", name) or row_of(f"/{name}").searched for name in names)

    def _inherited(self, piece: Piece) -> Prompt | None:
        prompt = self._around.variables.get(self._tracer.written(piece.node).strip("${}"))
        return prompt if prompt and " " in prompt.source.text.strip() else None

    def _written(self, node: Node, host: Host, job: str) -> Prompt:
        text, span = self._tracer.written(node), Span(node.start_byte, node.end_byte)
        spelling: Units = LITERAL
        if node.type != "heredoc_body":
            text, spelling = unquote(text), _word_spelling
        elif node.parent and re.match(r"<<-? *\w", self._tracer.written(node.parent)):
            text, spelling = re.sub(r"\\([\\$`])", r"\1", text), _HEREDOC
        return Prompt(self._code.source, text, span, spelling, job, host).inside(self._code)

    def _prompt_file(self, node: Node, paths: tuple[str, ...], host: Host | None) -> PromptFile:
        name = next(iter(self._tracer.values(node)), unquote(self._tracer.written(node)))
        return PromptFile(name, *self._code.source.file_position(node.start_byte), paths, host)


def _introduces(words: list[str]) -> bool:
    return len(words) < _WORDS_IN_A_PROMPT and bool(
        re.search("(?i)follow|instruction|prompt|iteration", " ".join(words))
    )


def _is_text_file(name: str) -> bool:
    return not re.search(r"(?i)\.(?:jsonl?|ya?ml|toml|log|csv|diff|patch|out|lock|png|jpe?g|py|[jt]s|sh)$", name)


def _word_spelling(text: str, span: Span) -> list[Span]:
    parts = ((part, part.lastindex or 0) for part in re.compile(_PARTS).finditer(text, *span))
    return [unit for part, group in parts for unit in _SPELLINGS[group](text, Span(*part.span(group)))]
