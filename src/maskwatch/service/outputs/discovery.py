"""How Home Assistant learns of the cameras: one device each, through MQTT discovery."""

import json
from importlib.metadata import version

from maskwatch.core.results import Record
from maskwatch.service.config import Mqtt
from maskwatch.service.feed import Feed
from maskwatch.service.outputs.gates import EXPIRY


def _flag(expression: str) -> str:
    return f"{{{{ 'ON' if {expression} else 'OFF' }}}}"


def describe(settings: Mqtt, feeds: list[Feed]) -> dict[str, str]:
    """Each discovery topic's payload. An empty one removes an entity that an earlier config may have had."""
    prefix, node = settings.prefix, settings.prefix.replace("/", "_")
    running, origin = {"topic": f"{prefix}/status"}, {"name": "maskwatch", "sw_version": version("maskwatch")}
    found: dict[str, str] = {}

    def add(component: str, key: str, device: Record, entity: Record | None) -> None:
        common = {
            "unique_id": f"{node}_{key}",
            "device": device | {"manufacturer": "maskwatch"},
            "origin": origin,
            "availability": [running],
            "availability_mode": "all",
        }
        topic = f"{settings.discovery_prefix}/{component}/{node}/{key}/config"
        found[topic] = json.dumps(common | entity) if entity else ""

    problem = {"name": "Problem", "device_class": "problem", "state_topic": f"{prefix}/problems"}
    add(
        "binary_sensor",
        "problem",
        {"identifiers": [node], "name": prefix},
        problem | {"value_template": _flag("value_json")},
    )
    for feed in feeds:
        device, state = {"identifiers": [f"{node}_{feed.id}"], "name": feed.name}, f"{prefix}/{feed.id}/state"
        online = {"topic": state, "value_template": "{{ 'online' if value_json.online else 'offline' }}"}
        seen = {"state_topic": state, "availability": [running, online]}
        connection = {"name": "Camera", "device_class": "connectivity", "entity_category": "diagnostic"}
        gate = {
            "name": "Gate",
            "device_class": "opening",
            "state_topic": f"{prefix}/{feed.id}/gate",
            "value_template": _flag("value_json.open and value_json.expires > as_timestamp(now())"),
            "off_delay": EXPIRY,
        }
        breach = {"name": "Breach", "device_class": "safety", "value_template": _flag("value_json.failing")}
        people = {"name": "People", "state_class": "measurement", "value_template": "{{ value_json.people }}"}
        add(
            "binary_sensor",
            f"{feed.id}_camera",
            device,
            connection | {"state_topic": state, "value_template": _flag("value_json.online")},
        )
        add("binary_sensor", f"{feed.id}_breach", device, seen | breach)
        add("sensor", f"{feed.id}_people", device, seen | people)
        add("binary_sensor", f"{feed.id}_gate", device, seen | gate if feed.rules.gate and not feed.recording else None)
    return found
