"""The Jinja2 templates, and a project's overrides of them. A payload itself is never a template."""

import os
import re
from functools import cache

import jinja2

from payloadlint.config import data
from payloadlint.errors import InputError
from payloadlint.payload.model import Payload
from payloadlint.prompt.attachments import Attachments


class Templates:
    def __init__(self, payload: Payload | None, for_gemini: bool = False) -> None:
        folders = [str(data.TEMPLATES)]
        if payload:
            own = payload.settings.templates
            if own and not os.path.isdir(own):
                raise InputError(f"{payload.source.path}: `templates` is not a folder: {own}")
            folders.insert(0, own or os.path.join(payload.cwd, ".payloadlint", "templates"))
        self._environment = _environment(tuple(folders))
        self._attachments = Attachments(payload.cwd if payload else ".", for_gemini)

    def fill(self, name: str, /, **values: object) -> str:
        try:
            template = self._environment.get_template(f"{name}.j2")
            return template.render(values, data_block=self._data_block).rstrip("\n")
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{error.filename}:{error.lineno}: bad template: {error.message}") from None
        except Exception as error:  # an override can raise anything
            raise InputError(f"the template {name}.j2 failed: {error}") from None

    def _data_block(self, text: str) -> str:
        return fenced(self._attachments.escaped(text), "data")


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, max(map(len, re.findall("`+", text)), default=0) + 1)


def fenced(text: str, label: str) -> str:
    """A fence that is longer than any run of backticks inside it, so that the text cannot close it."""
    ticks = _ticks(text, 3)
    return f"{ticks}{label}\n{text}\n{ticks}"


def code_span(text: str) -> str:
    padding = " " if "`" in text else ""
    return f"{_ticks(text, 1)}{padding}{text}{padding}{_ticks(text, 1)}"


@cache
def _environment(folders: tuple[str, ...]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(fenced=fenced, code_span=code_span)
    return environment
