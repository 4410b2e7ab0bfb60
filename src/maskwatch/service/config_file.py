"""From a TOML file and the command line to a `Config`, or to a message that says what to change."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zoneinfo import available_timezones

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from maskwatch.core.errors import ConfigError
from maskwatch.core.secrets import redact
from maskwatch.media.addresses import is_url, is_webcam
from maskwatch.service.config import Camera, Config, Mqtt, Retention, Table, Webhook

Place = tuple[str | int, ...]
_TABLES: dict[str, type[Table]] = {
    "the top, above the first [table]": Config,
    "[[cameras]]": Camera,
    "[retention]": Retention,
    "[mqtt]": Mqtt,
    "[[webhooks]]": Webhook,
}
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRETS = ("source", "url", "password", "secret")


def _named(place: Place) -> str:
    return ".".join(f"[{part + 1}]" if isinstance(part, int) else part for part in place).replace(".[", "[")


def _fill(value: Any, place: Place = ()) -> Any:
    """Puts in the environment's value for each ${NAME}."""
    if isinstance(value, dict):
        return {key: _fill(each, (*place, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [_fill(each, (*place, i)) for i, each in enumerate(value)]

    def look_up(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1])):
            raise ValueError(f"{_named(place)}: set the environment variable {match[1]}")
        in_login = is_url(value) and ("@" in value[match.end() :] and value[: match.start()].count("/") == 2)
        return quote(found, safe="") if in_login else found

    return _VARIABLE.sub(look_up, value) if isinstance(value, str) else value


def _likely(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower = {each.lower(): each for each in known}
    return next((f"did you mean {by_lower[m]!r}?" for m in get_close_matches(word.lower(), by_lower, 1, cutoff)), None)


def _unknown_key(place: Place) -> str:
    key = str(place[-1])
    table = next((table for name, table in _TABLES.items() if place[:-1] and name.strip("[]") == place[0]), Config)
    if homes := [name for name, other in _TABLES.items() if key in other.model_fields]:
        return f"unknown here: it belongs at {' or '.join(homes)}"
    return f"unknown key: {_likely(key, table.model_fields) or 'use one of ' + ', '.join(table.model_fields)}"


def _fault(error: ErrorDetails) -> str:
    """A value that may hold a secret is never repeated."""
    place, value = error["loc"], error["input"]
    match error["type"]:
        case "extra_forbidden":
            return _unknown_key(place)
        case "missing":
            return "missing: add it"
        case "list_type" | "model_type" if len(place) == 1 or error["type"] == "model_type":
            header = next(name for name in _TABLES if name.strip("[]") == place[0])
            return f"start {'each' if '[[' in header else 'it'} with the line {header}"
        case "list_type" | "too_short" | "too_long" if place[-1] == "zone":
            return "give the top left and bottom right corners, as in [0.25, 0, 0.75, 1]"
        case "value_error":
            return error["msg"].removeprefix("Value error, ")
    if place == ("timezone",):
        if not isinstance(value, str) or not re.fullmatch(r"[\w /:+-]{0,40}", value):
            return 'give a name, as in timezone = "Europe/Paris"'
        return f"unknown time zone {value!r}: {_likely(value, available_timezones(), 0.5) or 'try Europe/Paris'}"
    is_word = isinstance(value, str | int | float) and re.fullmatch(r"[\w .,+-]{0,40}", str(value))
    return error["msg"] + (f", not {value!r}" if is_word and place[-1] not in _SECRETS else "")


def _checked(table: type[Table], given: dict[str, Any], folder: Path | None, origin: str) -> Any:
    try:
        return table.model_validate(given, context=folder)
    except ValidationError as invalid:
        faults = [f"{origin}{_named(error['loc'])}: {_fault(error)}".removeprefix(": ") for error in invalid.errors()]
    raise ConfigError("\n".join(faults))


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(_fill(tomllib.loads(path.read_bytes().decode("utf-8-sig"))))
    except UnicodeDecodeError:
        fault = "not UTF-8 text: save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        fault = f"{error}. This is TOML: put text in straight quotes, and a path with \\ in 'single' ones"
    except OSError as error:
        fault = f"cannot be read: {error.strerror}"
    except RecursionError:
        fault = "nested too deeply"
    except ValueError as error:
        fault = str(error)
    raise ConfigError(f"{path}: {fault}")


def _name(source: str, taken: list[str]) -> str:
    """An address's path may be its secret, so a short hash stands for that."""
    if is_url(source):
        host, _, path = redact(source).partition("://")[2].rpartition("@")[2].partition("/")
        mark = hashlib.sha256(os.fsencode(host + path)).hexdigest()[:4]
        name = f"{re.split('[:?#]', host)[0] or 'camera'} {mark}"
    else:
        name = f"webcam {Path(source).name}" if is_webcam(source) else Path(source).stem
    name = name[:90].strip() or "camera"
    alike = [other.lower() for other in taken]
    return next(each for i in range(len(taken) + 1) if (each := f"{name} {i + 1}" if i else name).lower() not in alike)


def read_config(path: Path | None, sources: list[str], camera: dict[str, Any], site: dict[str, Any]) -> Config:
    """Each of `sources` becomes a further camera with the settings `camera`; `site` overrides the file's settings."""
    given = _read(path) if path else {}
    origin, folder = (f"{path}: ", path.parent) if path else ("", None)
    cameras = list(_checked(Config, given, folder, origin).cameras)
    for source in sources:
        name = _name(source, [each.name for each in cameras])
        cameras.append(_checked(Camera, camera | {"name": name, "source": source}, None, ""))
    site = {key: str(value.absolute()) if isinstance(value, Path) else value for key, value in site.items()}
    config: Config = _checked(Config, given | site | {"cameras": cameras}, folder, "")
    return config
