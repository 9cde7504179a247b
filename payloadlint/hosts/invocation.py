"""Rewrites a script's call of an agent as a command that can stand alone, after `payloadlint run FILE --`."""

import os
import re
import shlex
from collections.abc import Mapping

from tree_sitter import Node

from payloadlint.hosts.dataflow import VARIABLES, Tracer
from payloadlint.hosts.defaults import Defaults, runs_whenever
from payloadlint.payload.model import Driver
from payloadlint.shell.syntax import Stage

# These only say how the shell starts a program, and `root` is the user in a system crontab.
_NO_PROGRAMS = ("exec", "command", "time", "nohup", "root")
_DURATION = r"\d+(?:\.\d+)?[smhd]?"


class _NotKnown(Exception):
    """Part of the command is worked out while the script runs. The argument is that part."""


def with_command(driver: Driver, tracer: Tracer, stage: Stage, slots: Mapping[int, str], defaults: Defaults) -> Driver:
    """Add the agent's command to a driver. `slots` has the placeholder for each word that gives the prompt."""
    spelling = _Spelling(tracer, slots, defaults)
    try:
        if stage.words[0].text in tracer.functions:
            raise _NotKnown(stage.words[0].text)
        words = [each for word in stage.words for each in spelling.words(tracer.node(word))]
        environment = spelling.environment(tracer.node(stage.words[0]))
    except _NotKnown as part:
        return driver.noting(f"The agent's command is not known, since it depends on `{str(part)[:60]}`.")
    while len(words) > 1 and words[0] in _NO_PROGRAMS:
        del words[0]
    if len(words) > 2 and words[0] in ("timeout", "gtimeout") and re.fullmatch(_DURATION, words[1]):
        driver, words = driver._replace(timeout=as_duration(words[1])), words[2:]
    if spelling.unset:
        driver = driver.noting(f"Set {', '.join(dict.fromkeys(spelling.unset))} first: the driver gives no one value.")
    exported = re.findall(r"(?m)^[ \t]*export +(?!PATH\b)(\w+)", tracer.text)
    if exported:
        driver = driver.noting(f"The script also exports {', '.join(dict.fromkeys(exported))}.")
    return driver._replace(agent=" ".join(words), environment=" ".join(environment))


def as_duration(text: str | None) -> str | None:
    """Spell the argument of `sleep` or `timeout` as a duration, or return None if it is not one."""
    if text is None or not re.fullmatch(_DURATION, text):
        return None
    return f"{text}s" if text[-1].isdigit() else text


class _Spelling:
    """Spells words for another shell, with each of the script's variables replaced by its value."""

    def __init__(self, tracer: Tracer, slots: Mapping[int, str], defaults: Defaults) -> None:
        self.unset: list[str] = []
        self._tracer = tracer
        self._slots = slots
        self._defaults = defaults
        self._spread: set[str] = set()

    def environment(self, program: Node) -> list[str]:
        """Spell the assignments that stand before the program's name."""
        command = program.parent and program.parent.parent
        children = command.named_children if command and command.type == "command" else []
        return [self._substituted(child) for child in children if child.type == "variable_assignment"]

    def words(self, word: Node) -> list[str]:
        """Spell what one word of the script expands to, which may be several words or none."""
        text = self._tracer.written(word)
        if word.id in self._slots:
            if len(self._slots) > 1 or "$@" in text:  # which part is the prompt cannot be told
                raise _NotKnown(text)
            option = re.match(r"--[\w-]+(?==)", text)
            return [option[0], self._slots[word.id]] if option else [self._slots[word.id]]
        if array := re.fullmatch(r'"?\$\{(\w+)\[[@*]\](?:\+"\$\{\w+\[@\]\}")?\}"?', text):
            return self._array(array[1], word)
        if text in ('"$(cat)"', '"$(cat -)"'):  # what is piped to it
            return ["{prompt}"]
        if word.type == "comment":
            return []
        if "$" not in text and "`" not in text:
            return [text]
        value = self._defaults.value(word)
        if value is None:
            return [self._substituted(word)]
        if word.type in VARIABLES or text == '"$@"':
            return [shlex.quote(each) for each in value.split()]
        if value == "" and re.search(r"\$\{?[1-9]", text):
            raise _NotKnown(text)
        return [shlex.quote(os.path.expanduser(value) if text.startswith("~") else value)]

    def _array(self, name: str, use: Node) -> list[str]:
        assigned = self._defaults.assignments(name)
        if name in self._spread or not assigned or not all(runs_whenever(value, use) for value in assigned):
            raise _NotKnown(f"${{{name}[@]}}")
        self._spread.add(name)
        found: list[str] = []
        for value in assigned:
            if self._tracer.text[value.start_byte - 2] != "+":
                found = []
            found += [each for item in value.named_children for each in self.words(item)]
        return found

    def _substituted(self, node: Node) -> str:
        """Spell a word as it is written. A variable with no one value stops the shell until the user has set it."""
        text = self._tracer.written(node)
        if node.type in VARIABLES:
            value, name = self._defaults.value(node), self._tracer.name(node)
            if value is not None and re.fullmatch(r"[\w@%+=:,./-]+", value):
                return value
            if not re.fullmatch(r"\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\}", text):
                raise _NotKnown(text)
            self.unset.append(name)
            return f"${{{name}:?}}"
        if node.type == "arithmetic_expansion" or (node.type == "command_name" and text in self._tracer.functions):
            raise _NotKnown(text)
        spelt, position = "", node.start_byte
        for child in node.named_children:
            spelt += self._tracer.text[position : child.start_byte] + self._substituted(child)
            position = child.end_byte
        return spelt + self._tracer.text[position : node.end_byte]
