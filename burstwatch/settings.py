"""Settings: flags first, then BURSTWATCH_* variables, then burstwatch.toml.

To add a setting, add a field. A field that is a Struct is a section of the file, and its own fields are
the variables BURSTWATCH_SECTION_FIELD.
"""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from agents.notifier.settings import NotifySettings
from detection.errors import BurstwatchError
from detection.settings import BoardSettings
from streams.formats.fields import FieldSettings
from streams.sources.settings import SourceSettings

DEFAULT_FILE = Path("burstwatch.toml")
VARIABLE_PREFIX = "BURSTWATCH_"

Section = TypeVar("Section", bound=Struct)


class Settings(BoardSettings, frozen=True, kw_only=True):
    """The inherited fields hold for every board that `boards` does not override."""

    kafka: str | None = None
    kafka_tls: bool = False
    kafka_ca_file: str | None = None
    kafka_cert_file: str | None = None
    kafka_key_file: str | None = None
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] = (
        "PLAIN"
    )
    kafka_username: str | None = None
    kafka_password: str | None = None
    kafka_token_url: Annotated[str, Meta(pattern=r"\Ahttps?://[^\s@]+\Z")] | None = None
    kafka_token_scope: str | None = None
    kafka_token_file: str | None = None
    kafka_token_extensions: tuple[Annotated[str, Meta(pattern=r"\A[A-Za-z]+=[ -~]+\Z")], ...] = ()
    kafka_replicas: Annotated[int, Meta(ge=1, le=100)] | None = None
    partitions: Annotated[int, Meta(ge=1, le=10_000)] = 12
    redis: str | None = None
    redis_password: str | None = None
    # No dot or colon, so that no prefix can name the topics or keys of another.
    prefix: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,100}\Z")] = "burstwatch"
    state: str = "burstwatch.sqlite"
    memory_mb: Annotated[int, Meta(ge=1)] = 256
    listen: str = "127.0.0.1:6066"
    token: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"
    model: str | None = None
    sources: tuple[str | SourceSettings, ...] = ()
    fields: FieldSettings = FieldSettings()
    notify: NotifySettings = NotifySettings()
    boards: dict[str, BoardSettings] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        host, _, port = self.listen.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 65536):
            raise ValueError(f"`listen` must look like 127.0.0.1:6066, not {self.listen!r}")
        if bool(self.kafka_username) != bool(self.kafka_password):
            raise ValueError("`kafka_username` and `kafka_password` go together")
        if bool(self.kafka_token_url) + bool(self.kafka_token_file) != (
            self.kafka_mechanism == "OAUTHBEARER"
        ):
            raise ValueError(
                "the `kafka_mechanism` OAUTHBEARER goes with either `kafka_token_url` or `kafka_token_file`"
            )
        if self.kafka_token_url and not self.kafka_username:
            raise ValueError(
                "`kafka_token_url` needs the client's id and secret as `kafka_username` and `kafka_password`"
            )

    def __repr__(self) -> str:
        """Without the fields, since some are secrets."""
        return "Settings(...)"

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    def of(self, board: str) -> BoardSettings:
        return self.boards.get(board) or msgspec.convert(self, BoardSettings, from_attributes=True)


def load_settings(
    path: Path | None = None, flags: Mapping[str, Any] | None = None, environ: Mapping[str, str] = os.environ
) -> Settings:
    """Flags that are None were not given. Raises BurstwatchError, naming the setting and where it was."""
    path = path or Path(environ.get(f"{VARIABLE_PREFIX}CONFIG") or DEFAULT_FILE)
    given = {name: value for name, value in (flags or {}).items() if value is not None}
    if "state" in given:
        # Otherwise `forget --state FILE` would erase the board from the cluster that a variable names.
        given = {"kafka": None, "redis": None} | given
    variables = _variables(environ)
    written = _expanded(_read(path), environ) if path != DEFAULT_FILE or path.exists() else {}
    overrides = written.pop("boards", {})
    if not isinstance(overrides, dict) or not all(isinstance(own, dict) for own in overrides.values()):
        raise BurstwatchError(f"{path}: the settings of a board go under [boards.NAME]")

    values = merged(written, variables, given)
    settings = converted(values, Settings, f"{path}: " if written and not variables else "settings: ")
    shared = {name: values[name] for name in values.keys() & BoardSettings.__struct_fields__}
    forced = {name: given[name] for name in given.keys() & shared.keys()}
    for board, own in overrides.items():
        place = f"{path}, board {board!r}: "
        settings.boards[board] = converted(merged(shared, own, forced), BoardSettings, place)
    return settings


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BurstwatchError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise BurstwatchError(f"{path} is not valid TOML: {error}") from None


def _expanded(value: Any, environ: Mapping[str, str]) -> Any:
    """With each ${NAME} and ${file:PATH} replaced by its content, so that the file need hold no secret."""

    def variable(match: re.Match[str]) -> str:
        if match[2]:
            return _secret(match[2], match[0])
        if match[1] not in environ:
            raise BurstwatchError(f"the settings use {match[0]}, but that variable is not set")
        return environ[match[1]]

    if isinstance(value, dict):
        return {key: _expanded(item, environ) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, environ) for item in value]
    return re.sub(r"\$\{(?:(\w+)|file:([^}]+))\}", variable, value) if isinstance(value, str) else value


def _secret(path: str, named_by: str) -> str:
    """An empty file is refused, since an empty token or password would mean none."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        # The error leaves out the path, in case the secret itself was given in its place.
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise BurstwatchError(f"cannot read the file of {named_by}: {cause}") from None
    if not text:
        raise BurstwatchError(f"the file of {named_by} is empty")
    return text


def _variables(environ: Mapping[str, str]) -> dict[str, Any]:
    """Unknown names pass unless they look misspelt, since Kubernetes and users define their own."""
    known = {"_".join(place).upper(): (place, default) for place, default in _leaves(Settings())}
    values: dict[str, Any] = {}
    for variable, text in environ.items():
        name = variable.removeprefix(VARIABLE_PREFIX)
        if name == variable or not text:
            continue
        if name not in known and name.removesuffix("_FILE") in known:
            if environ.get(plain := variable.removesuffix("_FILE")):
                raise BurstwatchError(f"set either {plain} or {variable}")
            name, text = name.removesuffix("_FILE"), _secret(text, variable)
        if name in known:
            (*sections, field), default = known[name]
            section = values
            for key in sections:
                section = section.setdefault(key, {})
            is_list = isinstance(default, tuple | list)
            section[field] = [item.strip() for item in re.split("[,\n]", text)] if is_list else text
        elif close := get_close_matches(name, known, 1, 0.8):
            raise BurstwatchError(f"{variable} is not a setting; did you mean {VARIABLE_PREFIX}{close[0]}?")
    return values


def _leaves(section: Struct, *place: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, default in msgspec.structs.asdict(section).items():
        if isinstance(default, Struct):
            yield from _leaves(default, *place, name)
        elif not isinstance(default, dict):
            yield (*place, name), default


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win, key by key within sections."""
    values: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            both_sections = isinstance(value, dict) and isinstance(values.get(name), dict)
            values[name] = merged(values[name], value) if both_sections else value
    return values


def converted(values: dict[str, Any], kind: type[Section], place: str) -> Section:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        message = str(error).replace("`$.", "`").replace("Object contains unknown field", "unknown setting")
        unknown = re.match(r"unknown setting `(.*?)`(?: - at `(\w+))?", message)
        if unknown:
            names = [name for leaf, _ in _leaves(kind()) if unknown[2] in (None, leaf[0]) for name in leaf]
            if close := get_close_matches(unknown[1], set(names) - {unknown[1]}, 1):
                message += f"; did you mean `{close[0]}`?"
        raise BurstwatchError(place + message) from None
