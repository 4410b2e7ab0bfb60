"""Kills and a full disk."""

import random
import resource
import time

import pytest
from servers import Service, until

from maskwatch.store import outages
from maskwatch.store.database import Store


@pytest.fixture
def busy(tmp_path, clips, receiver):
    config = f'[[webhooks]]\nurl = "{receiver.url}"\nsecret = "hush"'
    with Service(tmp_path, *[clips / "bare.mp4"] * 4, config=config) as service:
        yield service


def test_twenty_kills_lose_no_announced_visit(busy, receiver):
    announced, chance = [], random.Random(0)
    for _ in range(20):
        time.sleep(chance.uniform(0, 1.5))
        busy.stop(kill=True)
        announced += busy.heard("visit")
        busy.start()
    announced += receiver.records("visit")
    stored = busy.get("visits", limit=1000)["visits"]
    assert len(announced) > 20
    assert not [visit for visit in announced if visit not in stored]
    until(lambda: {visit["id"] for visit in stored} <= {visit["id"] for visit in receiver.records("visit")})
    assert outages.STOPPED in {outage["reason"] for outage in busy.get("outages")}
    with Store(busy.data).reading() as db:
        assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process's files, which needs Linux")
def test_a_full_disk_is_reported_and_loses_nothing(busy):
    def metric(name):
        lines = busy.http.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"maskwatch_{name}"))

    until(lambda: busy.heard("visit"))
    resource.prlimit(busy.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    until(lambda: metric("unstored") >= 8)
    assert "disk full" in busy.get("cameras")["problems"]["Store"]
    assert "disk full" in busy.http.get("/visits").text and "disk full" in busy.log
    assert (metric("store_up"), metric("camera_online")) == (0, 4)
    assert busy.http.get("/healthz").json() == {"status": "degraded"}
    ended = metric("visits_total")
    assert len(busy.heard("visit")) <= len(busy.get("visits", limit=1000)["visits"]) <= ended - 8
    resource.prlimit(busy.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: len(busy.get("visits", limit=1000)["visits"]) >= ended and not busy.get("cameras")["problems"])
