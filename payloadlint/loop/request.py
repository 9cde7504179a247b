"""What a user asked to render or run, and the loop that this names."""

import contextlib
import json
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from payloadlint.config.project import Projects
from payloadlint.config.settings import Layer, Settings
from payloadlint.errors import InputError, LintError, nearest
from payloadlint.hosts.containers import container_of
from payloadlint.hosts.loader import Loader, Part
from payloadlint.loop.change.digests import digest
from payloadlint.payload.comments import has_lapsing_suppression
from payloadlint.payload.frontmatter import find_front_matter, read_settings
from payloadlint.payload.model import RENDERED_FORMS, Payload, field_named
from payloadlint.prompt.values import Frame, Values
from payloadlint.shell.placeholders import PLACEHOLDER, placeholder_name
from payloadlint.store.model import LoopIdentity
from payloadlint.text.cleaning import clean
from payloadlint.text.masking import MASK, mind, secret_name
from payloadlint.text.source import read_source

_DEFAULTS = Settings()


class Request(NamedTuple):
    path: str
    values: Mapping[str, str] = {}
    key: str | None = None
    arguments: tuple[str, ...] = ()
    flags: Layer = MappingProxyType({})
    check: bool = True

    def loop_id(self, path: str, name: str | None) -> str:
        place = {"name": name} if name else path
        return digest(json.dumps([place, self.key, sorted(self.values.items()), self.arguments]))[:12]

    def load(self) -> "LoadedPayload":
        """A payload that cannot be read is not raised here, since its failure has to be recorded and told."""
        try:
            payload, error = self._parse(), None
        except InputError as fault:
            payload, error = None, fault
        settings = payload.settings if payload else self._fallback_settings()
        mind({**settings.vars, **self.values}, settings.not_secret)
        return LoadedPayload(self, self._identity(settings.name), settings, payload, error)

    def values_for(self, payload: Payload, frame: Frame) -> Values:
        return Values(frame, {**payload.settings.vars, **self.values}, self.arguments)

    def _identity(self, name: str | None) -> LoopIdentity:
        path = os.path.realpath(self.path)
        return LoopIdentity(
            self.loop_id(path, name),
            path,
            self.key and clean(self.key),
            {name: MASK if secret_name(name) else clean(value)[:200] for name, value in sorted(self.values.items())},
            tuple(clean(argument)[:200] for argument in self.arguments),
            name,
            _as_given(self.path),
            os.uname().nodename,
        )

    def _parse(self) -> Payload:
        source = read_source(self.path)
        container = container_of(source)
        if container and container.reader != "agentic":
            raise InputError(f"{self.path}: this is a scheduler's file, which can be checked but not rendered")
        # Whatever host the file was written for, here it is we who run its queries.
        payload = Loader(self.flags).payload(source, forms=RENDERED_FORMS)
        if owned := [name for name in (*payload.settings.vars, *self.values) if field_named(name)]:
            raise InputError(f"{self.path}: `{owned[0]}` is a frame field, which the renderer fills; use another name")
        if self.values:
            self._refuse_misspelt_values(payload)
        return payload

    def _refuse_misspelt_values(self, payload: Payload) -> None:
        """A placeholder inside a quoted string may go unfilled, so the typo would quietly change a query's meaning."""
        commands = (query.command for query in payload.setting_queries)
        written = set(map(placeholder_name, PLACEHOLDER.finditer("\n".join([payload.source.text, *commands]))))
        unfilled = [name for name in written - {*self.values, *payload.settings.vars} if not field_named(name)]
        for name in self.values.keys() - written if unfilled else ():
            if meant := nearest(name, unfilled, cutoff=0.8):
                raise InputError(
                    f"{self.path}: --set {name} fills nothing; did you mean `{meant}`, which has no value?"
                )

    def _fallback_settings(self) -> Settings:
        """Where notices go when the payload cannot be read: by whichever layers of settings still can be."""
        settings = _DEFAULTS
        with contextlib.suppress(InputError):
            settings = Projects().of_folder(os.path.dirname(os.path.realpath(self.path))).settings
        with contextlib.suppress(InputError):
            source = read_source(self.path)
            if span := find_front_matter(source).own:
                settings = settings.overlaid(read_settings(source, span, "", only=("notify", "ping"))[0])
        return settings.overlaid(self.flags)


class LoadedPayload(NamedTuple):
    request: Request
    identity: LoopIdentity
    settings: Settings
    payload: Payload | None
    error: InputError | None  # why there is no payload

    def require_payload(self) -> Payload:
        if self.payload is None:
            assert self.error is not None
            raise self.error
        return self.payload


def _as_given(path: str) -> str:
    """Absolute, and through the links by which the shell came to this folder."""
    shells = os.environ.get("PWD", "")
    is_current = os.path.isabs(shells) and os.path.realpath(shells) == os.path.realpath(".")
    return os.path.abspath(os.path.join(shells, path) if is_current and not os.path.isabs(path) else path)


def fingerprint(payload: Payload) -> str:
    """Of the text and the settings. Defaults are left out, so that a release with a new setting keeps it."""
    chosen = {name: value for name, value in payload.settings._asdict().items() if value != getattr(_DEFAULTS, name)}
    return digest(json.dumps([payload.source.text, chosen], sort_keys=True))


def require_no_errors(payload: Payload, passed_before: str | None) -> None:
    """Text that has completed a tick is not checked again, so that an upgrade cannot stop a running loop."""
    if passed_before == fingerprint(payload) and not has_lapsing_suppression(payload):
        return
    from click import unstyle

    from payloadlint.checking.reports import as_text, shown
    from payloadlint.lint.engine import findings_of

    errors = [finding for finding in findings_of(payload.source, Part(payload)) if finding.severity == "error"]
    if errors:
        report = "\n".join(unstyle(as_text(shown(payload.source, finding))) for finding in errors)
        rules = ", ".join(dict.fromkeys(finding.rule for finding in errors))
        raise LintError(
            f"{payload.source.path} has lint errors ({rules}), so nothing ran; "
            f"--no-check skips the check\n\n{report.rstrip()}"
        )
