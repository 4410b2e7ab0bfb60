"""MQTT and webhooks, with real parts that stop and return."""

import base64
import hmac
import json
import signal
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jinja2
import pytest
from films import act, stage, write
from servers import PASSWORD, Service, until

GATE = "maskwatch/door/gate"


@pytest.fixture
def site(tmp_path, rtsp, broker, receiver, clips):
    config = f"""
        cameras = [
            {{ name = "Door", source = "{rtsp.url}", gate = true, policy = "any" }},
            {{ name = "a/+/#", source = '{clips}/masked.mp4', gate = true, policy = "any" }},
            {{ name = "Hall", source = '{clips}/bare.mp4' }},
        ]
        mqtt = {{ host = "127.0.0.1", port = {broker.port} }}
        webhooks = [{{ url = "{receiver.url}", secret = "${{HOOK_SECRET}}" }}]"""
    with Service(tmp_path, config=config, HOOK_SECRET="hush") as service:
        yield service


def payloads(client, topic):
    return [message.payload.decode() for _, message in client.heard if message.topic == topic]


def gate_states(client):
    return [json.loads(payload)["open"] for payload in payloads(client, GATE)]


def assert_no_stale_open(clients, receiver):
    heard = [(when, m.payload) for client in clients for when, m in client.heard if m.topic.endswith("/gate")]
    heard += [(when, body) for when, _, body in receiver.heard]
    ages = [when - record["time"] for when, body in heard if (record := json.loads(body)).get("open")]
    assert ages and max(ages) < 1


def test_home_assistant_finds_the_cameras(site, broker, receiver):
    client = broker.subscribe()
    until(lambda: any(gate_states(client)))
    retained = {m.topic: m.payload.decode() for _, m in client.heard}
    entities = {topic: json.loads(text) for topic, text in retained.items() if topic.endswith("/config") and text}
    assert all(topic.count("/") == 4 for topic in entities)
    assert {entity["device"]["name"] for entity in entities.values()} == {"maskwatch", "Door", "a/+/#", "Hall"}
    [gate] = [entity for entity in entities.values() if entity["name"] == "Gate"]
    assert (gate["state_topic"], gate["off_delay"]) == (GATE, 2)
    opened = next(record for text in payloads(client, GATE) if (record := json.loads(text))["open"])
    for late, state in ((0.5, "ON"), (2.5, "OFF")):
        template = jinja2.Template(gate["value_template"])
        assert (
            template.render(value_json=opened, now=lambda late=late: opened["time"] + late, as_timestamp=float) == state
        )
    for entity in entities.values():
        value = json.loads(retained[entity["state_topic"]])
        said = jinja2.Template(entity["value_template"]).render(value_json=value, now=time.time, as_timestamp=float)
        assert said in ("ON", "OFF", "0", "1")

    client.heard.clear()
    client.publish("homeassistant/status", "online")
    until(lambda: {message.topic for _, message in client.heard} >= {*entities, "maskwatch/hall/state"})

    until(lambda: any(event["open"] and event["recording"] for event in site.heard("gate")))
    until(lambda: payloads(client, "maskwatch/hall/visit"))
    assert {message.topic for _, message in client.heard if message.topic.endswith("/gate")} == {GATE}
    assert {record["camera"] for record in receiver.records("gate")} == {"Door"}
    for _, headers, body in receiver.heard:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(b"hush", signed, "sha256")).decode()

    assert site.stop() == 0
    until(lambda: payloads(client, "maskwatch/status")[-1] == "offline")
    assert not gate_states(client)[-1] and not receiver.records("gate")[-1]["open"]


def test_open_is_neither_retained_nor_queued_and_a_kill_leaves_the_will(site, broker):
    away, present = broker.subscribe("away"), broker.subscribe()
    away.disconnect()
    until(lambda: sum(gate_states(present)) >= 2)
    site.stop(kill=True)
    until(lambda: payloads(present, "maskwatch/status")[-1] == "offline")
    time.sleep(2)
    for client in (broker.subscribe("away"), broker.subscribe()):
        until(lambda client=client: "offline" in payloads(client, "maskwatch/status"))
        assert not any(gate_states(client))


def test_the_camera_broker_and_receiver_stop_and_return(site, rtsp, broker, receiver):
    def door():
        return site.get("cameras")["cameras"][0]

    clients = [broker.subscribe()]
    until(lambda: any(gate_states(clients[0])) and any(r["open"] for r in receiver.records("gate")))
    broker.stop()
    receiver.stop()
    until(lambda: {"MQTT", "Webhook 1 (127.0.0.1)"} <= set(site.get("cameras")["problems"]))
    until(lambda: door()["gate_open"] and door()["behind_seconds"] < 0.5)
    rtsp.stop()
    until(lambda: not door()["online"])
    site.stop(kill=True)  # what waits for the receiver outlives this too
    site.start()
    receiver.heard, before = [], receiver.records("visit")

    broker.start()
    receiver.status = lambda record: 500 if len(receiver.refused) < 2 else 200
    receiver.start()
    clients.append(broker.subscribe())
    until(lambda: payloads(clients[1], "maskwatch/status") == ["online"])
    assert not json.loads(payloads(clients[1], "maskwatch/door/state")[-1])["online"]
    stored = {visit["id"] for visit in site.get("visits", limit=1000)["visits"]}
    until(lambda: stored <= {record["id"] for record in before + receiver.records("visit")})
    assert {headers["webhook-id"] for _, headers, _ in receiver.refused} <= {
        h["webhook-id"] for _, h, _ in receiver.heard
    }
    assert not any(gate_states(clients[1])) and not any(record["open"] for record in receiver.records("gate"))

    rtsp.start()
    until(lambda: any(gate_states(clients[1])) and any(record["open"] for record in receiver.records("gate")))
    until(lambda: not site.get("cameras")["problems"])
    until(lambda: (lost := site.get("outages", camera="Door")) and all(outage["end"] for outage in lost))
    assert_no_stale_open(clients, receiver)
    seen = site.log + site.http.get("/").text + json.dumps([site.events, site.get("outages"), site.get("cameras")])
    assert PASSWORD[:4] not in seen + str([path.read_bytes() for path in site.data.iterdir()])


def test_a_hung_broker_and_receiver_slow_nothing_and_get_no_stale_open(site, rtsp, broker, receiver):
    client = broker.subscribe()
    until(lambda: any(gate_states(client)))
    broker.process.send_signal(signal.SIGSTOP)
    receiver.status = lambda record: time.sleep(5) or 503
    before = len(site.heard("visit"))
    until(lambda: len(site.heard("visit")) >= before + 4, 8)
    assert site.get("cameras")["cameras"][0]["behind_seconds"] < 1
    rtsp.stalled = True
    until(lambda: not site.get("cameras")["cameras"][0]["gate_open"])
    broker.process.send_signal(signal.SIGCONT)
    until(lambda: not gate_states(client)[-1])
    assert_no_stale_open([client], receiver)


def test_a_frozen_playlist_is_an_outage_and_works_no_gate(tmp_path, masked):
    options = {"hls_time": "1", "hls_flags": "omit_endlist"}
    write(tmp_path / "a.m3u8", act((1.5, stage((masked, 99)))), format="hls", container_options=options)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = f"http://127.0.0.1:{server.server_port}/a.m3u8"
        config = (
            f"cameras = [{{ name = 'a', source = '{source}' }}, {{ name = 'b', source = '{source}', gate = true }}]"
        )
        with Service(tmp_path, config=config) as service:
            until(lambda: service.heard("visit"), 40)
            time.sleep(8)
            plain, gated = service.get("cameras")["cameras"]
            assert len(service.heard("visit")) == 1 and not plain["online"]
            assert "cannot work a gate" in gated["reason"] and not any(event["open"] for event in service.heard("gate"))
        server.shutdown()
