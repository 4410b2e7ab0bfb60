"""The connection to an MQTT 5 broker."""

import json
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from maskwatch.core.errors import ConfigError, StoreError
from maskwatch.core.results import Record
from maskwatch.service import config
from maskwatch.service.feed import Feed
from maskwatch.service.outputs import discovery
from maskwatch.service.outputs.gates import gate_record
from maskwatch.service.problems import Problems
from maskwatch.service.worker import Worker
from maskwatch.store import visits
from maskwatch.store.database import Store

KEEP_ALIVE, MOST_QUEUED = 10, 10_000
ANSWER_SECONDS = 0.5
STATE = ("online", "reason", "recording", "people", "failing")


class Mqtt(Worker):
    """Publishes whatever state differs from what the broker was last told. The client reconnects by itself."""

    def __init__(self, settings: config.Mqtt, feeds: list[Feed], store: Store, problems: Problems) -> None:
        super().__init__("MQTT", problems)
        self.settings, self.feeds, self.prefix = settings, feeds, settings.prefix
        self.store, self.visits = store, deque[tuple[Feed, Record]](maxlen=MOST_QUEUED)
        self.told: dict[str, str] = {}
        self.on_fresh_start: Callable[[], None] = lambda: None
        self._described: tuple[list[bool], dict[str, str]] | None = None
        # One id for one prefix: the broker then drops a dead earlier connection before this one says "online".
        client = self.client = Client(CallbackAPIVersion.VERSION2, self.prefix.replace("/", "-"), protocol=MQTTv5)
        client.username_pw_set(settings.username, settings.password.get_secret_value() if settings.password else None)
        if settings.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file))
            except ssl.SSLError as error:
                raise ConfigError(f"mqtt.ca_file: {settings.ca_file} holds no PEM certificate") from error
        client.will_set(f"{self.prefix}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.max_queued_messages_set(MOST_QUEUED)
        client.suppress_exceptions = True
        client.on_connect, client.on_message = self._connected, self._heard
        client.on_connect_fail = lambda *_: self.failed("cannot reach the broker, or its certificate is not trusted")
        client.on_disconnect = self._disconnected
        client.connect_async(settings.host, settings.port or (8883 if settings.tls else 1883), KEEP_ALIVE)

    def _connected(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            self.failed(f"the broker refuses: {str(reason).lower()}")
            return
        self.recovered()
        if self.settings.home_assistant:
            client.subscribe(f"{self.settings.discovery_prefix}/status")
        self._start_afresh()

    def _disconnected(self, *_: Any) -> None:
        if not self.stopping.is_set() and self.part not in self.problems.current():
            self.failed("lost the broker; trying again")

    def _heard(self, client: Client, _: Any, message: MQTTMessage) -> None:
        if message.payload == b"online":  # Home Assistant has started
            self._start_afresh()

    def _start_afresh(self) -> None:
        self.told = {}
        self.wake()
        self.on_fresh_start()

    def _discovery(self) -> dict[str, str]:
        recordings = [feed.recording for feed in self.feeds]
        if not self._described or self._described[0] != recordings:
            self._described = recordings, discovery.describe(self.settings, self.feeds)
        return self._described[1]

    def step(self) -> float:
        self.client.loop_start()  # does nothing once it runs
        state = dict(self._discovery()) if self.settings.home_assistant else {}
        for feed in self.feeds:
            status = feed.status()
            state[f"{self.prefix}/{feed.id}/state"] = json.dumps({"camera": feed.name} | {k: status[k] for k in STATE})
        state |= {f"{self.prefix}/problems": json.dumps(self.problems.current()), f"{self.prefix}/status": "online"}
        told = self.told
        for topic, payload in state.items():
            # At QoS 0 the client never sends it later, when it might overwrite a newer state.
            if told.get(topic) != payload and self.client.is_connected():
                self.client.publish(topic, payload, retain=True)
                told[topic] = payload
        self._send_visits()
        return 0.25

    def _send_visits(self) -> None:
        """They wait here, not in the client, so that a name which is forgotten meanwhile is not sent."""
        while self.visits and self.client.is_connected():
            feed, record = self.visits.popleft()
            person = None
            if record["person"]:
                with suppress(StoreError), self.store.reading() as db:
                    person = visits.person(db, record["id"])
            self.client.publish(f"{self.prefix}/{feed.id}/visit", json.dumps(record | {"person": person}), qos=1)

    def finish(self) -> None:
        self._send_visits()
        self._confirmed(f"{self.prefix}/status", "offline", retain=True)
        self.client.disconnect()

    def send_visit(self, feed: Feed, record: Record) -> None:
        self.visits.append((feed, record))
        self.wake()

    def send_gate(self, feed: Feed) -> bool | None:
        """What is written to a hung broker waits in its socket, so "open" follows only on a prompt answer."""
        was_open = feed.gate_open
        if not self.client.is_connected() or (was_open and not self._confirmed(f"{self.prefix}/ping", "")):
            return None
        record, properties = gate_record(feed), Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        if record["open"]:
            if not was_open:
                return None
            properties.MessageExpiryInterval = 1  # some brokers queue even QoS 0 for a subscriber who is away
        self.client.publish(f"{self.prefix}/{feed.id}/gate", json.dumps(record), 0, not record["open"], properties)
        return bool(record["open"])

    def _confirmed(self, topic: str, payload: str, retain: bool = False) -> bool:
        with suppress(ValueError, RuntimeError):  # the queue is full, or there is no connection
            sent = self.client.publish(topic, payload, qos=1, retain=retain)
            sent.wait_for_publish(ANSWER_SECONDS)
            return sent.is_published()
        return False
