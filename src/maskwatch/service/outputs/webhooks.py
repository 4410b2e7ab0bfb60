"""Signed webhooks: visits and camera changes from the outbox, and gates' states as they stand."""

import base64
import hashlib
import hmac
import json
import ssl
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
AWAY = (401, 404, 408, 429, 502, 503, 504)
"""Answers that any other message would get too."""


class RefusedError(MaskwatchError):
    """The receiver is there, and does not take a message."""


class Webhook(Worker):
    """One receiver. Its address may hold a secret, so it is stored as a hash and shown by its host alone."""

    def __init__(self, number: int, settings: config.Webhook, store: Store, problems: Problems) -> None:
        super().__init__(f"Webhook {number} ({settings.url.host})", problems)
        self.settings, self.store = settings, store
        self.key = hashlib.sha256(str(settings.url).encode()).hexdigest()[:32]
        headers = {"Content-Type": "application/json", "User-Agent": "maskwatch"}
        # A proxy that the environment names for the internet must not get a site's visits.
        self.client = httpx.Client(headers=headers, trust_env=False, verify=ssl.create_default_context())
        self._delivered: str | None = None
        """So that a store which cannot note a delivery does not cause it to be repeated."""

    def step(self) -> float:
        with self.store.reading() as db:
            message = outbox.first(db, self.key)
        if message:
            try:
                if message.id != self._delivered:
                    self._post(message.id, message.record, SECONDS)
            except RefusedError:
                with self.store.writing() as db:
                    outbox.note_refused(db, message)
                raise
            self._delivered = message.id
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
                    raise (MaskwatchError if r.status_code in AWAY else RefusedError)(
                        f"the receiver answers {r.status_code}; trying again"
                    )
        except httpx.HTTPError as error:
            raise MaskwatchError(
                f"cannot reach the receiver ({str(error) or type(error).__name__}); trying again"
            ) from None
