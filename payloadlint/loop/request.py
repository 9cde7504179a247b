"""What a user asked to render or run, and the loop that this names."""

import contextlib
import dataclasses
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
from payloadlint.store.schema import LoopIdentity
from payloadlint.system.process import require_posix
from payloadlint.text.cleaning import clean
from payloadlint.text.masking import MASK, is_secret_name, register_secrets
from payloadlint.text.source import Source, read_source

_DEFAULTS = Settings()


class Request(NamedTuple):
    """A payload's path, with the values and flags that it is to be rendered with."""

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
        """Read the payload. If it cannot be read, that is not raised yet, since it must be recorded and told."""
        require_posix()
        try:
            payload, error = self._parse(), None
        except InputError as fault:
            payload, error = None, fault
        settings = payload.settings if payload else self._fallback_settings()
        register_secrets({**settings.vars, **self.values}, settings.not_secret)
        return LoadedPayload(self, self._identity(settings.name), settings, payload, error)

    def with_values_of(self, loop: LoopIdentity) -> "Request":
        """Fill in the values and arguments of that loop which this request does not give. Secrets are not stored."""
        stored = {name: value for name, value in loop.values.items() if MASK not in value}
        return self._replace(values={**stored, **self.values}, arguments=self.arguments or loop.arguments)

    def values_for(self, payload: Payload, frame: Frame) -> Values:
        return Values(frame, {**payload.settings.vars, **self.values}, self.arguments)

    def _identity(self, name: str | None) -> LoopIdentity:
        path = os.path.realpath(self.path)
        return LoopIdentity(
            self.loop_id(path, name),
            path,
            self.key and clean(self.key),
            {name: MASK if is_secret_name(name) else clean(value)[:200] for name, value in sorted(self.values.items())},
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
        payload = _as_we_send_it(source, Loader(self.flags))
        if owned := [name for name in (*payload.settings.vars, *self.values) if field_named(name)]:
            raise InputError(f"{self.path}: `{owned[0]}` is a frame field, which the renderer fills; use another name")
        if self.values:
            self._refuse_misspelt_values(payload)
        return payload

    def _refuse_misspelt_values(self, payload: Payload) -> None:
        """Refuse a `--set` that looks like a typo, since a placeholder inside a quoted string would quietly stay."""
        commands = (query.command for query in payload.setting_commands)
        written = set(map(placeholder_name, PLACEHOLDER.finditer("\n".join([payload.source.text, *commands]))))
        unfilled = [name for name in written - {*self.values, *payload.settings.vars} if not field_named(name)]
        for name in self.values.keys() - written:
            if meant := nearest(name, unfilled, cutoff=0.8):
                raise InputError(
                    f"{self.path}: --set {name} fills nothing; did you mean `{meant}`, which has no value?"
                )

    def _fallback_settings(self) -> Settings:
        """Find where notices go when the payload cannot be read, from whichever layers of settings still can be."""
        settings = _DEFAULTS
        with contextlib.suppress(InputError):
            settings = Projects().of_folder(os.path.dirname(os.path.realpath(self.path)), self.path).settings
        with contextlib.suppress(InputError):
            source = read_source(self.path)
            if span := find_front_matter(source).own:
                settings = settings.overlaid(read_settings(source, span, "", only=("notify", "ping"))[0])
        return settings.overlaid(self.flags)


class LoadedPayload(NamedTuple):
    """A request with its payload, or with the reason why that cannot be read."""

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


def _as_we_send_it(source: Source, loader: Loader) -> Payload:
    """Whatever host a file was written for, we run its queries. One with no query and no frame is sent as it is."""
    own = loader.payload(source)
    if own.host.name == "payloadlint":
        return own
    if own.settings.host == "verbatim" or (own.is_plain and not own.queries and not own.has_frame):
        return dataclasses.replace(own, frame=[])
    return loader.payload(source, forms=RENDERED_FORMS)


def _as_given(path: str) -> str:
    """Make a path absolute, through the links by which the shell came to this folder."""
    shells = os.environ.get("PWD", "")
    is_current = os.path.isabs(shells) and os.path.realpath(shells) == os.path.realpath(".")
    return os.path.abspath(os.path.join(shells, path) if is_current and not os.path.isabs(path) else path)


def fingerprint(payload: Payload) -> str:
    """Return a digest of the text and the settings. It leaves out defaults, so that a new setting does not move it."""
    chosen = {name: value for name, value in payload.settings._asdict().items() if value != getattr(_DEFAULTS, name)}
    return digest(json.dumps([payload.source.text, chosen], sort_keys=True))


def require_no_errors(payload: Payload, passed_before: str | None) -> None:
    """Lint the payload, unless this text has completed a tick: an upgrade must not stop a running loop."""
    if passed_before == fingerprint(payload) and not has_lapsing_suppression(payload):
        return
    from click import unstyle

    from payloadlint.checking.reports import as_text, shown
    from payloadlint.lint.engine import findings_of

    errors = [finding for finding in findings_of(payload.source, Part(payload)) if finding.severity == "error"]
    if payload.is_plain:  # the other rules are about what payloadlint fills in and runs
        errors = [finding for finding in errors if finding.rule == "hardcoded-state"]
    if errors:
        is_bare = not (payload.is_plain or payload.has_frame or payload.queries)
        advice = "to send it word for word, add --host verbatim" if is_bare else "--no-check skips the check"
        report = "\n".join(unstyle(as_text(shown(payload.source, finding))) for finding in errors)
        rules = ", ".join(dict.fromkeys(finding.rule for finding in errors))
        raise LintError(
            f"{payload.source.path} has lint errors ({rules}), so nothing ran; {advice}\n\n{report.rstrip()}"
        )
