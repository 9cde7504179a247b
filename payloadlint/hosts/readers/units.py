"""Reads the units of systemd and launchd, which start a script or an agent on a schedule."""

import html
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from payloadlint.errors import InputError
from payloadlint.hosts.drivers import Surroundings, sent_by
from payloadlint.hosts.embedded import LITERAL, Prompt, PromptFile
from payloadlint.hosts.paths import folders_around
from payloadlint.text.source import Source, Span, read_source
from payloadlint.text.times import format_duration

_ARGUMENTS = r"(?s)<key>ProgramArguments</key>\s*<array>(.*?)</array>|<key>Program</key>\s*(<string>.*?</string>)"


def read_systemd(source: Source) -> Iterator[Prompt | PromptFile] | None:
    """Return what a service sends, if a timer beside it or its own `Restart=` repeats it."""
    commands = list(re.finditer(r"(?m)^ExecStart *= *[-@:+!]*((?:.*\\\n)*.+)", source.text))
    if not commands:
        return None
    when = "whenever it ends" if re.search(r"(?m)^Restart *= *(?:always|on-success)", source.text) else ""
    with suppress(InputError):
        timer = read_source(f"{os.path.splitext(source.path)[0]}.timer").text
        when = ", ".join(re.findall(r"(?m)^On(?:Calendar|Unit\w+Sec) *=.*\S", timer)) or when
    folders = re.findall(r"(?m)^WorkingDirectory *= *-?(.*\S)", source.text.replace("%h", "~"))
    found: list[Prompt | PromptFile] = []
    for command in commands if when else []:
        # `%h` is the home folder. It is replaced by as many characters, so that positions hold.
        code = Prompt(source, command[1].replace("%h/", "~//"), Span(*command.span(1)), LITERAL, "")
        found += sent_by(code, _surroundings(source, folders, when))
    return iter(found)


def read_launchd(source: Source) -> Iterator[Prompt | PromptFile] | None:
    """Return what a job sends, if it has an interval or a calendar, or is kept alive."""
    text = re.sub(r"(?s)<!--.*?-->", lambda comment: " " * len(comment[0]), source.text)
    arguments = re.search(_ARGUMENTS, text)
    if arguments is None:
        return None
    when = _launchd_schedule(text)
    if not when or re.search(r"<key>Disabled</key>\s*<true", text):
        return iter(())
    words: list[str] = []
    places: list[Span] = []  # of each character of the command that is not blank
    for string in re.compile(r"<string>([^<]*)</string>").finditer(text, *arguments.span()):
        words.append(shlex.quote(html.unescape(string[1])))
        quote = [Span(*string.span(1))] if words[-1].startswith("'") else []
        places += quote
        for letter in re.compile(r"&#?\w+;|\S").finditer(text, *string.span(1)):
            places += [Span(*letter.span())] * len(html.unescape(letter[0]).strip().replace("'", "'\"'\"'"))
        places += quote
    code = Prompt(source, " ".join(words), Span(*arguments.span()), lambda *_: places, "")
    folders = re.findall(r"<key>WorkingDirectory</key>\s*<string>([^<]*)", text)
    return sent_by(code, _surroundings(source, list(map(html.unescape, folders)), when))


def _launchd_schedule(text: str) -> str:
    if interval := re.search(r"<key>StartInterval</key>\s*<integer>(\d{1,9})<", text):
        return f"every {format_duration(int(interval[1]))}"
    if "<key>StartCalendarInterval</key>" in text:
        fields = re.findall(r"<key>(Minute|Hour|Day|Weekday|Month)</key>\s*<integer>(\d+)", text)
        return ", ".join(f"{name}={value}" for name, value in fields) or "every minute"
    return "whenever it ends" if re.search(r"<key>KeepAlive</key>\s*<(?:true|dict)", text) else ""


def _surroundings(source: Source, working_folders: list[str], when: str) -> Surroundings:
    here = list(filter(os.path.isdir, map(os.path.expanduser, working_folders)))[-1:]
    return Surroundings((*here, *folders_around(source.path)), working_folder="".join(here), when=when)
