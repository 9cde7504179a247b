"""The programs that a script calls, seen through wrappers such as `env`, `timeout`, `xargs` and `sh -c`."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.shell.syntax import Stage, Word, parse_script
from payloadlint.text.source import Span

_MAX_DEPTH = 4
SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}


class Call(NamedTuple):
    """One program with its arguments, and the stage of the script that it stands in."""

    words: tuple[Word, ...]
    stage: Stage

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2]

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    @property
    def span(self) -> Span:
        return Span(self.words[0].start, self.words[-1].end)

    def has(self, *flags: str) -> bool:
        return any(word.text.partition("=")[0] in flags for word in self.words[1:])

    def values(self, *flags: str) -> list[Word]:
        """The values of an option, written as `--flag x`, `--flag=x` or `-Fx`."""
        found: list[Word] = []
        for index, word in enumerate(self.words[1:], 2):
            name, equals, value = word.text.partition("=")
            if word.text in flags:
                found += self.words[index : index + 1]
            elif equals and name in flags:
                found.append(Word(value, min(word.start + len(name) + 1, word.end), word.end))
            elif word.text[:2] in flags:
                found.append(Word(word.text[2:], min(word.start + 2, word.end), word.end))
        return found

    def operands(self, valued: Collection[str] = ()) -> list[Word]:
        """The arguments that are neither options nor the values of the `valued` options."""
        found = []
        words = iter(self.words[1:])
        for word in words:
            if word.text == "--":
                break
            if word.text in valued:
                next(words, None)
            elif not word.text.startswith("-"):
                found.append(word)
        return found


@lru_cache(maxsize=256)
def calls_in(command: str, depth: int = 0) -> tuple[Call, ...]:
    """Every call in a script. A wrapper stands before the call that it makes."""
    found = []
    for stage in parse_script(command).stages:
        for call in wrapped_calls(stage):
            found.append(call)
            if depth < _MAX_DEPTH:
                found += _inner_calls(call, depth)
    return tuple(found)


def wrapped_calls(stage: Stage) -> list[Call]:
    """The calls that one stage makes: for `sudo env gh …`, those of sudo, env and gh."""
    calls: list[Call] = []
    words = stage.words
    while words and len(calls) < 2 * _MAX_DEPTH:
        calls.append(Call(words, stage))
        words = _wrapped_words(calls[-1])
    return calls


def code_words(call: Call) -> tuple[Word, ...]:
    """The arguments that another shell will read as code."""
    if call.program in SHELLS:
        flags = [index for index, word in enumerate(call.words) if word.text[:1] == "-" and word.text[-1:] == "c"]
        return call.words[flags[0] + 1 : flags[0] + 2] if flags else ()
    if call.program in ("flock", "su", "runuser", "script"):
        return tuple(call.values("-c", "--command")[:1])
    if call.program == "ssh":
        operands = call.operands(data.table("commands")["valued"]["ssh"].split())
        return call.words[call.words.index(operands[0]) + 1 :] if operands else ()
    return call.words[1:] if call.program == "eval" else ()


def _wrapped_words(call: Call) -> tuple[Word, ...]:
    wrapper = data.table("commands")["wrappers"].get(call.program)
    if wrapper is None or (call.program == "command" and call.has("-v", "-V")):
        return ()
    valued = wrapper.get("valued", "").split()
    skip = wrapper.get("operands", 0)
    index = 1
    while index < len(call.words):
        text = call.words[index].text
        if text.startswith("-") or "=" in text:
            index += text in valued
        elif skip:
            skip -= 1
        else:
            break
        index += 1
    return call.words[index:]


def _inner_calls(call: Call, depth: int) -> Iterator[Call]:
    if call.program in ("find", "kubectl"):
        openers = ("-exec", "-execdir") if call.program == "find" else ("--",)
        start = next((index for index, word in enumerate(call.words, 1) if word.text in openers), len(call.words))
        for inner in wrapped_calls(call.stage._replace(words=call.words[start:])):
            yield inner
            if inner.program in SHELLS:
                yield from _inner_calls(inner, depth + 1)
    elif code := code_words(call):
        # Quoting shifts the inner offsets, so every inner word points at the whole string.
        start, end = code[0].start, code[-1].end
        for inner in calls_in(" ".join(word.text for word in code), depth + 1):
            yield Call(tuple(Word(word.text, start, end) for word in inner.words), call.stage)
