"""A site's settings."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)
from tzlocal import get_localzone

from maskwatch.core.errors import ConfigError, MediaError
from maskwatch.core.policy import Policy
from maskwatch.core.rules import GRACE, Rules, Zone
from maskwatch.core.secrets import redact
from maskwatch.core.words import Precision, Runtime
from maskwatch.media.addresses import is_live, is_url
from maskwatch.media.video import SCHEMES, Video

PORT = 8470


def _as_typed(text: str) -> str:
    if re.search(r"[\0-\x1f]", text):
        raise ValueError("it holds a line break or other control character: put text with \\ in 'single' quotes")
    return text


def _beside_config(path: Any, info: ValidationInfo) -> Any:
    if not isinstance(path, str | Path):
        raise ValueError("give a path, in quotes")
    return str(info.context / os.path.expanduser(_as_typed(path))) if info.context and isinstance(path, str) else path


def _file(path: Path) -> Path:
    if not os.path.isfile(path):
        raise ValueError("no such file, or no permission to look for it")
    return path


def _no_fraction(value: Any) -> Any:
    if isinstance(value, float):  # as text, 1.10 would be 1.1
        raise ValueError("put it in quotes")
    return value


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


_Lower = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)
_Beside = BeforeValidator(_beside_config)
_File = Annotated[Path, _Beside, AfterValidator(_file)]
_Number = Annotated[float, BeforeValidator(_no_flag), Field(ge=0, allow_inf_nan=False)]
_Days = Annotated[float, BeforeValidator(_no_flag), Field(gt=0)]
_Port = Annotated[int, BeforeValidator(_no_flag), Field(ge=0, le=65535)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _machine_zone() -> ZoneInfo:
    try:
        return get_localzone()
    except (LookupError, ValueError) as error:
        raise ConfigError(
            "this machine's time zone has no name: set TZ, or the config's timezone, as to \"Europe/Paris\""
        ) from error


def _topic(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*", text, re.ASCII):
        raise ValueError("use letters, digits, _ and -, with / between levels")
    return text


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*:[\da-fA-F]*:[\w:.%]*", text):
        raise ValueError("give only a name or an IP address; the port has its own key")
    return text


_Topic = Annotated[_Text, AfterValidator(_topic)]
_Host = Annotated[_Text, AfterValidator(_host)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Camera(Table):
    name: Annotated[_Text, Field(max_length=100), AfterValidator(lambda name: unicodedata.normalize("NFC", name))]
    source: Annotated[_Text, AfterValidator(_as_typed)] = Field(repr=False)
    policy: Annotated[Policy, _Lower] | None = None
    grace: _Number | None = None
    zone: Annotated[list[_Number], Field(min_length=4, max_length=4)] = [0, 0, 1, 1]
    gate: bool = False
    near: Annotated[_Number, Field(ge=16)] | None = None
    snapshots: bool = False
    identify: bool = False

    @field_validator("source")
    @classmethod
    def _exists(cls, source: str, info: ValidationInfo) -> str:
        if is_url(source) and source.partition("://")[0].lower() not in SCHEMES:
            raise ValueError(f"unknown kind of address: use {', '.join(SCHEMES)}")
        if is_live(source):
            return source
        if not os.path.isfile(path := _beside_config(source, info)):
            shown = redact(f"as://{source}").removeprefix("as://")  # it may be an address without its scheme
            raise ValueError(f"there is no file {shown}; an address starts with rtsp:// or http://")
        try:
            Video(path).close()
        except MediaError as error:
            raise ValueError(f"{source}: {error}") from error
        return str(path)

    @model_validator(mode="after")
    def _has_rules(self) -> Self:
        self.rules(Policy.ANY, GRACE)
        return self

    def rules(self, policy: Policy, grace: float) -> Rules:
        """Its rules, given the site's."""
        own_grace = grace if self.grace is None else self.grace
        return Rules(self.policy or policy.as_default(self.gate), own_grace, Zone(*self.zone), self.gate, self.near)

    @property
    def id(self) -> str:
        """Stands for the name in addresses and topics, and depends on the name alone."""
        plain = re.sub(r"[^a-z0-9_-]+", "_", unicodedata.normalize("NFKD", self.name).lower())
        if re.fullmatch(r"[\w -]+", self.name, re.ASCII):
            return plain
        return f"{plain.strip('_')[:40]}_{hashlib.sha256(self.name.encode()).hexdigest()[:8]}".lstrip("_")


class Retention(Table):
    days: _Days | None = None
    snapshot_days: _Days | None = None


class Mqtt(Table):
    host: _Host
    port: Annotated[_Port, Field(ge=1)] | None = None
    username: str | None = None
    password: Annotated[SecretStr, BeforeValidator(_no_fraction)] | None = None
    tls: bool = False
    ca_file: _File | None = None
    prefix: _Topic = "maskwatch"
    home_assistant: bool = True
    discovery_prefix: _Topic = "homeassistant"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.ca_file and not self.tls:
            raise ValueError("ca_file needs tls = true")
        if self.password and not self.username:
            raise ValueError("password needs a username")
        return self


class Webhook(Table):
    url: AnyHttpUrl = Field(repr=False)
    secret: Annotated[SecretStr, Field(min_length=1), BeforeValidator(_no_fraction)]
    events: list[Annotated[Literal["visit", "camera", "gate"], _Lower]] = ["visit", "camera", "gate"]


class Config(Table):
    host: _Host = "127.0.0.1"
    port: _Port = PORT
    timezone: ZoneInfo = Field(default_factory=_machine_zone)
    policy: Annotated[Policy, _Lower] = Policy.ANY
    grace: _Number = GRACE
    model: Annotated[Path, _Beside] | None = None
    embedder: _File | None = None
    crowd: bool = False
    runtime: Annotated[Runtime, _Lower] | None = None
    precision: Annotated[Precision, _Lower] | None = None
    cameras: list[Camera] = []
    retention: Retention = Retention()
    mqtt: Mqtt | None = None
    webhooks: list[Webhook] = []

    @field_validator("cameras")
    @classmethod
    def _are_named_apart(cls, cameras: list[Camera]) -> list[Camera]:
        ids = Counter(camera.id for camera in cameras)
        if alike := [camera.name for camera in cameras if ids[camera.id] > 1]:
            raise ValueError(f"the names {' and '.join(map(repr, alike))} are too alike: rename one")
        return cameras

    @field_validator("webhooks")
    @classmethod
    def _differ(cls, webhooks: list[Webhook]) -> list[Webhook]:
        if len({webhook.url for webhook in webhooks}) < len(webhooks):
            raise ValueError("two have the same url: list all of its events in one")
        return webhooks
