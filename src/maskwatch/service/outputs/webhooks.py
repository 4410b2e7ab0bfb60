"""Signed webhooks: visits and camera changes from the outbox, and gates' states as they stand."""

import base64
import hashlib
import hmac
import json
import time
import uuid

import httpx

from maskwatch.core.errors import MaskwatchError
from maskwatch.core.results import Record
from maskwatch.service import config
from maskwatch.service.feed import Feed
from maskwatch.service.outputs.gates import gate_record
from maskwatch.service.problems import Problems
from maskwatch.service.worker import Worker
from maskwatch.store import outbox
from maskwatch.store.database import Store

SECONDS, GATE_SECONDS = 10, 1


class RefusedError(MaskwatchError):
    """The receiver answered, but not with 2xx."""


class Webhook(Worker):
    """One receiver. Its address may hold a secret, so it is stored as a hash and shown by its host alone."""

    def __init__(self, number: int, settings: config.Webhook, store: Store, problems: Problems) -> None:
        super().__init__(f"Webhook {number} ({settings.url.host})", problems)
        self.settings, self.store = settings, store
        self.key = hashlib.sha256(str(settings.url).encode()).hexdigest()[:32]
        self.client = httpx.Client(headers={"Content-Type": "application/json", "User-Agent": "maskwatch"})

    def step(self) -> float:
        with self.store.reading() as db:
            message = outbox.first(db, self.key)
        if message:
            try:
                self._post(message.id, message.record, SECONDS)
            except RefusedError:
                with self.store.writing() as db:
                    outbox.note_refused(db, message)
                raise
            with self.store.writing() as db:
                outbox.remove(db, message)
        self.recovered()
        return 0 if message else 60

    def send_gate(self, feed: Feed) -> bool:
        self._post(str(uuid.uuid4()), record := gate_record(feed), GATE_SECONDS)
        return bool(record["open"])

    def _post(self, message: str, record: Record, seconds: float) -> None:
        body, stamp = json.dumps(record), str(int(time.time()))
        secret = self.settings.secret.get_secret_value().encode()
        signature = base64.b64encode(hmac.digest(secret, f"{message}.{stamp}.{body}".encode(), "sha256")).decode()
        headers = {"webhook-id": message, "webhook-timestamp": stamp, "webhook-signature": f"v1,{signature}"}
        try:
            with self.client.stream(
                "POST", str(self.settings.url), content=body, headers=headers, timeout=seconds
            ) as r:
                if not r.is_success:
                    raise RefusedError(f"the receiver answers {r.status_code}; trying again")
        except httpx.HTTPError as error:
            raise MaskwatchError(
                f"cannot reach the receiver ({str(error) or type(error).__name__}); trying again"
            ) from None
