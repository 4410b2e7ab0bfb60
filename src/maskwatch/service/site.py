"""The service's parts, joined."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from maskwatch.core.boxes import Pixels
from maskwatch.core.cores import map_in_order, usable_cores
from maskwatch.core.errors import StoreError
from maskwatch.core.results import Record
from maskwatch.media.photos import SAMPLE, read_photo
from maskwatch.people.gallery import Gallery
from maskwatch.service.config import Camera, Config
from maskwatch.service.feed import Feed
from maskwatch.service.outputs.gates import GateRelay
from maskwatch.service.outputs.mqtt import Mqtt
from maskwatch.service.outputs.stream import Stream
from maskwatch.service.outputs.webhooks import Webhook
from maskwatch.service.problems import Problems
from maskwatch.service.recorder import Recorder
from maskwatch.service.turns import Turns
from maskwatch.service.worker import Worker
from maskwatch.store.database import Store
from maskwatch.streams.watcher import Watcher
from maskwatch.vision.checker import Checker

STOP_SECONDS = 2


class _PatientGallery(Gallery):
    """Watching goes on while the store fails, which the recorder reports."""

    def name(self, views: Pixels) -> str | None:
        with suppress(StoreError):
            return super().name(views)
        return None


class Site:
    """Cameras tell the recorder, which stores and then announces. No output is ever called on a camera's thread."""

    def __init__(self, config: Config, data: Path) -> None:
        self.config, self.store, self.problems, self.stream = config, Store(data), Problems(), Stream()
        self.checker = Checker(
            config.policy, model=config.model, crowd=config.crowd, runtime=config.runtime, precision=config.precision
        )
        turns = Turns(usable_cores())
        self.feeds = {
            camera.name: Feed(
                camera, partial(self._watcher, camera), turns, self.problems, self._tell, self._gate_changed
            )
            for camera in config.cameras
        }
        feeds = list(self.feeds.values())
        self.visits = Counter[tuple[str, str]]()
        """Since the start, by camera and verdict."""
        days = config.retention.model_dump(exclude_none=True)
        self.recorder = Recorder(self.store, list(self.feeds), days, self._receivers, self._announce, self.problems)
        self.webhooks = [Webhook(i, each, self.store, self.problems) for i, each in enumerate(config.webhooks, 1)]
        self.relays = [GateRelay("Event stream", self.problems, feeds, self.stream.send_gate, recordings=True)]
        self.relays += [
            GateRelay(f"{hook.part}, gates", self.problems, feeds, hook.send_gate)
            for hook in self.webhooks
            if "gate" in hook.settings.events
        ]
        self.mqtt = Mqtt(config.mqtt, feeds, self.store, self.problems) if config.mqtt else None
        if self.mqtt:
            self.relays.append(GateRelay("MQTT, gates", self.problems, feeds, self.mqtt.send_gate))
            self.mqtt.on_fresh_start = self.relays[-1].start_afresh

    @cached_property
    def gallery(self) -> Gallery:
        return _PatientGallery(self.store, self.checker, embedder=self.config.embedder)

    def _watcher(self, camera: Camera) -> Watcher:
        rules = camera.rules(self.config.policy, self.config.grace)
        return Watcher(self.checker, rules, self.gallery if camera.identify else None)

    def _tell(self, record: Record, jpeg: bytes | None) -> None:
        self.recorder.add(record, jpeg)
        if record["type"] == "camera":  # news that must not wait for a full disk
            self.stream.publish(record)
        else:
            self.visits[record["camera"], record["verdict"]] += 1

    def _gate_changed(self) -> None:
        for relay in self.relays:
            relay.wake()

    def _receivers(self, record: Record) -> list[str]:
        return [hook.key for hook in self.webhooks if record["type"] in hook.settings.events]

    def _announce(self, record: Record) -> None:
        for hook in self.webhooks:
            hook.wake()
        if record["type"] == "visit":
            self.stream.publish(record)
            if self.mqtt:
                self.mqtt.send_visit(self.feeds[record["camera"]], record)

    def _warm_up(self) -> None:
        """A model is compiled for another core when two threads first want it at once. A busy camera would wait."""
        photo, xyxy, cores = read_photo(SAMPLE), np.tile([0.0, 0, 99, 99], (8, 1)), usable_cores()
        list(map_in_order(self.checker.check, [photo] * 4 * cores, cores))
        list(map_in_order(partial(self.checker.reader.read, photo), [xyxy] * 4 * cores, cores))

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, gates close and open visits are stored before the outputs stop."""
        stages: list[Sequence[Worker]] = [
            list(self.feeds.values()),
            [*self.relays, self.recorder],
            [*self.webhooks, *filter(None, [self.mqtt])],
        ]
        with self._alone():
            if len(self.feeds) > 2 * usable_cores():
                self._warm_up()
            for stage in reversed(stages):
                for worker in stage:
                    worker.thread.start()
            try:
                yield
            finally:
                for stage in stages:
                    for worker in stage:
                        worker.stop()
                    deadline = time.monotonic() + STOP_SECONDS
                    for worker in stage:  # one that waits on the network is left behind
                        worker.thread.join(None if worker is self.recorder else max(0, deadline - time.monotonic()))
                self.store.close()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """SQLite's lock is the one that every system has, and that ends with its process."""
        path = self.store.folder / "serve.lock"
        path.touch(0o600)
        with closing(sqlite3.connect(path, timeout=0)) as lock:
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                raise StoreError(f"another `maskwatch serve` uses {path.parent}: choose another --data") from error
            yield
