"""Reads a program in Python, JavaScript or another language that starts an agent, by its string literals alone."""

import os
import re
import shlex
from collections.abc import Iterator

from payloadlint.hosts.embedded import PromptFile
from payloadlint.hosts.paths import existing, folders_around
from payloadlint.hosts.table import (
    LOOP_WORD,
    NOT_REPEATED,
    VERBATIM,
    is_named_as_a_prompt,
    is_named_as_a_record,
    matches,
)
from payloadlint.payload.model import Driver
from payloadlint.shell.meaning import programs
from payloadlint.text.source import Source

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`\n]*+`"""
_LONG_STRING = r'(?s:""".*?""")'
_COMMENT = r'''(?ms:^[ \t]*+(?:""".*?"""|/\*.*?\*/))|(?<!\S)(?:#|//).*'''
_SDK = r"claude[-_](?:agent|code)[-_]sdk|codex-sdk|(?<=from .@anthropic-ai/)claude-code"
_STARTERS = (
    *(b"subprocess", b"os.system", b"child_process", b"ChildProcess", b"execa", b"spawn", b"$`", b".Command("),
    *(b"Get-Content", b"claude_agent", b"claude_code", b"claude-agent", b"claude-code", b"codex-sdk"),
)
_ENDLESS = r"\bwhile *\(? *(?:\$?[Tt]rue|1)\b|\bfor *\( *; *; *\)"
_LOOP = (
    rf"{_ENDLESS}|\bwhile *\(? *(?:not |!|running|\w+ *<)|\bsetInterval\("
    r"|\b(?:cron|schedule)\.(?:schedule|every)\("
    r"|(?i:\b(?:for|while)\b[^\n]{0,80}(?:iter(?:ation|s?\b)|round|cycle|max_?(?:loop|run)))"
    r"|\bfor \w+ in (?:range|(?:itertools\.)?count)\(|\bfor *\((?:let |var |\$)\w+ *=[^;\n]*;(?![^;\n]*length)"
)
_WRITES = r"""(?i)write|append|["'][wa]["']|Set-Content"""


def may_start_an_agent(code: bytes) -> bool:
    """Whether a program starts any process, or uses an agent's SDK. This is quick, and true of few files."""
    return any(sign in code for sign in _STARTERS)


def read_program(source: Source, only_loops: bool = False) -> Iterator[PromptFile] | None:
    """Return the Markdown files that a program sends, or None if it starts no agent."""
    agents = "|".join(sorted(programs("agents") - {"pi", "llm"}))
    if not may_start_an_agent(source.text.encode(errors="replace")):
        return None
    code = re.sub(
        f"{_COMMENT}|({_LONG_STRING}|{_STRING})", lambda found: found[1] or re.sub(".", " ", found[0]), source.text
    )
    # The agent's name comes before its options, or is kept as the program to run.
    call = re.search(
        rf"""(?<![\w.-])({agents})(?:["'`]\s*,\s*\[?\s*["'`]| +)(?:-\w|--\w|exec\b|run\b)|({_SDK})"""
        rf"""|(?:(?:which|spawn\w*|exec\w*)\(\s*|(?i:bin|cmd|command|cli|agent)\w* *[=:] *\[?\s*)["']({agents})["']""",
        code,
    )
    is_sure = call is not None
    if call is None and matches(LOOP_WORD, os.path.basename(source.path)):
        call = re.search(rf"""["']({agents})["']""", code)
    repeats = re.search(_LOOP, code) is not None
    if call is None or (only_loops and not repeats):
        return None
    paths = _prompt_files(code, source.path) if is_sure else ()
    # Many applications call an agent and have a loop somewhere else.
    if only_loops and not paths and not (call[1] and re.search(_ENDLESS, code)):
        return None
    line, column = source.position(call.start())
    driver = Driver(source.path, line, "in a loop" if repeats else "", call[call.lastindex or 0], _command(code, call))
    driver = driver.noting("This is for one call: the program's own pause, cap and stop word are not read.")
    if not driver.agent:
        driver = driver.noting("The agent's command is not known, since the program puts it together.")
    # What a program does to the text is not known, so it may fill it in.
    host = VERBATIM._replace(templated=True, prerun=True, driver=driver)
    return iter([PromptFile("", line, column, paths, host, driver)])


def _prompt_files(code: str, program: str) -> tuple[str, ...]:
    """Return the files that the program calls prompts. If it calls none so, return all but its records."""
    around = folders_around(program)
    folders = (*around, *(os.path.join(folder, "prompts") for folder in around))
    prompts, others = [], []
    for line in code.split("\n"):
        if len(line) > 400 or not re.search(r"\.(?:md|txt)\b", line) or re.search(_WRITES, line):
            continue
        # A path may be joined from several literals, or follow a variable inside one.
        parts = [re.sub(r".*(?:\}|\bcat |< ?)/?", "", text[1:-1]).rstrip(")\"'") for text in re.findall(_STRING, line)]
        for index, part in enumerate(parts):
            if re.fullmatch(r"[\w ./\\-]+\.(?:md|txt)", part):
                names = ("/".join(parts[start : index + 1]).replace("\\", "/") for start in range(index + 1))
                for path in existing(names, folders, program)[:1]:
                    in_project = f"/{os.path.relpath(path, min(around, key=len))}"
                    # A client loads the project's own CLAUDE.md by itself, so one elsewhere is there to be sent.
                    is_sent = is_named_as_a_prompt(path) or matches(r"./CLAUDE\.md$", in_project)
                    if (is_named_as_a_record(path) and not is_sent) or matches(NOT_REPEATED, in_project):
                        continue
                    if re.search("(?i)prompt", line) or matches("instruction", os.path.basename(path)):
                        prompts.append(path)
                    elif path.endswith(".md"):
                        others.append(path)
    if prompts or re.search(r"(?i)prompt[\w.-]*\$?\{[^{}\n]*\}\.md", code):  # a name such as `PROMPT_{mode}.md`
        return tuple(dict.fromkeys(prompts))
    return tuple(dict.fromkeys(list(filter(is_named_as_a_prompt, others)) or others))


def _command(code: str, call: re.Match[str]) -> str:
    """Return the agent's command if it is one list of literals and the prompt, which nothing adds to later."""
    start = call.start(call.lastindex or 0)
    listed = re.compile(rf"""([\w-]+)["'`]\s*,\s*\[?((?:{_STRING}|[^\]"'`])*+)\]""").match(code, start)
    kept_in = re.search(r"(\w+) *= *\[\s*.$", code[max(0, start - 80) : start])
    if not listed or (kept_in and re.search(rf"\b{kept_in[1]}(?:\.(?:append|extend|insert|push)| *\+)", code)):
        return ""
    words = [listed[1]]
    for item in map(str.strip, re.findall(rf"(?:{_STRING}|[^,])++", listed[2])):
        if re.fullmatch(_STRING, item) and "${" not in item and "\\" not in item:
            words.append(shlex.quote(item[1:-1]))
        elif re.fullmatch(r"(?i)(?:\w+_)?prompt(?:_?text)?", item) and "system" not in words[-1] + item.lower():
            words.append("{prompt}")
        elif item:
            return ""
    return "" if re.match(r"\s*(?:\+|\.concat)", code[listed.end() :]) else " ".join(words)
