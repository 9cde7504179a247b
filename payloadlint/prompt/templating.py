"""The Jinja2 templates, and a project's overrides of them. A payload itself is never a template."""

import os
from functools import cache

import jinja2

from payloadlint.config import data
from payloadlint.errors import InputError
from payloadlint.payload.model import Payload
from payloadlint.prompt.attachments import Attachments
from payloadlint.text.fencing import code_span, fenced

# The values that an override must use, since each is a section that nobody else would show.
_SECTIONS = {
    "prompt.j2": ("body", "outcomes", "stuck", "changes", "interrupted", "failed_replies", "verify_failure", "answers"),
    "notice.j2": ("event", "escalations", "error", "stuck", "items", "denied", "evidence", "reply", "dropped"),
    "remarks.j2": ("status", "failed_command", "stderr", "waiting"),
}
_MERGED_INTO = {"event.j2": "notice.j2", "history.j2": "prompt.j2"}


class Templates:
    def __init__(self, payload: Payload | None, for_gemini: bool = False) -> None:
        folders = [str(data.TEMPLATES)]
        if payload:
            own = payload.settings.templates
            if own and not os.path.isdir(own):
                raise InputError(f"{payload.source.path}: `templates` is not a folder: {own}")
            folders.insert(0, own or os.path.join(payload.cwd, ".payloadlint", "templates"))
        self._environment = _environment(tuple(folders))
        if payload:
            _require_fit(self._environment, folders[0])
        self._attachments = Attachments(payload.cwd if payload else ".", for_gemini)

    def fill(self, name: str, /, **values: object) -> str:
        try:
            template = self._environment.get_template(f"{name}.j2")
            return template.render(values, data_block=self._data_block, text_block=self._text_block).rstrip("\n")
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{error.filename}:{error.lineno}: bad template: {error.message}") from None
        except Exception as error:  # an override can raise anything
            raise InputError(f"the template {name}.j2 failed: {error}") from None

    def _data_block(self, text: str) -> str:
        return fenced(self._attachments.escaped(text), "data")

    def _text_block(self, text: str) -> str:
        return fenced(self._attachments.escaped(text), "text")


def _require_fit(environment: jinja2.Environment, folder: str) -> None:
    """Refuse an override that would leave something out without a word, as a copy from an earlier version may."""
    overrides = os.listdir(folder) if os.path.isdir(folder) else []
    for name in sorted(overrides):
        path = os.path.join(folder, name)
        if name in _MERGED_INTO:
            home = data.TEMPLATES / _MERGED_INTO[name]
            raise InputError(f"{path} is no longer read: move your changes into a fresh copy of {home}, and delete it")
        if name in _SECTIONS:
            used = _values_used(environment, name, set())
            if missing := [section for section in _SECTIONS[name] if section not in used]:
                raise InputError(
                    f"{path} does not use {', '.join(missing)}, so it would leave that out: "
                    f"move your changes into a fresh copy of {data.TEMPLATES / name}, or delete it"
                )


def _values_used(environment: jinja2.Environment, name: str, seen: set[str]) -> set[str]:
    """Return the names that a template reads, with those of the templates that it includes."""
    from jinja2 import meta

    assert environment.loader is not None
    seen.add(name)
    try:
        source, filename, _ = environment.loader.get_source(environment, name)
        tree = environment.parse(source, name, filename)
        used = meta.find_undeclared_variables(tree)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{error.filename or name}:{error.lineno}: bad template: {error.message}") from None
    except (jinja2.TemplateError, UnicodeError) as error:
        raise InputError(f"the template {name} cannot be read: {error}") from None
    for included in meta.find_referenced_templates(tree):
        if included and included not in seen:
            used |= _values_used(environment, included, seen)
    return used


@cache
def _environment(folders: tuple[str, ...]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(fenced=fenced, code_span=code_span)
    return environment
