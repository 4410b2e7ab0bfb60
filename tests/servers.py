"""Real servers, started on loopback by the tests themselves."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import av
import httpx
import numpy as np
import pytest
from paho.mqtt import client as paho

PASSWORD, TOKEN = "s3cr@t#9", "the-tests-own-token"
BITS = 16


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return found or pytest.skip(f"{name} is not on PATH; see the README's test command")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=20):
    """Waits for something true, and gives it."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return found


class Rtsp:
    """MediaMTX, and a camera that publishes `scene` with the time written along its top."""

    def __init__(self, folder, scene):
        self.port = free_port()
        self.program, self.config, self.scene = program("mediamtx"), folder / "mediamtx.yml", scene
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"rtspTransports": ["tcp"]}
        settings |= {"rtspAddress": f"127.0.0.1:{self.port}", "authInternalUsers": users, "paths": {"door": {}}}
        self.config.write_text(json.dumps(settings))
        self.url = f"rtsp://viewer:{quote(PASSWORD)}@127.0.0.1:{self.port}/door"
        self.stalled = False

    def start(self):
        self.server = subprocess.Popen(
            [self.program, self.config], stdout=subprocess.PIPE, text=True, cwd=self.config.parent
        )
        self._await("127.0.0.1")
        self.publisher = threading.Thread(target=self._publish, daemon=True)
        self.publisher.start()
        self._await("is publishing")

    def _await(self, words):
        log = []
        assert any(words in line or log.append(line) for line in self.server.stdout), log

    def stop(self):
        self.server.kill()
        self.server.communicate()
        self.publisher.join(10)

    def _publish(self):
        url = f"rtsp://127.0.0.1:{self.port}/door"
        with suppress(av.FFmpegError), av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as out:
            stream = out.add_stream("libx264", 25, {"preset": "ultrafast", "tune": "zerolatency", "g": "25"})
            stream.cctx.height, stream.cctx.width = self.scene.shape[:2]
            began, count = time.monotonic(), 0
            while self.server.poll() is None:
                count += 1
                time.sleep(max(0, began + count / 25 - time.monotonic()))
                image, stamp = self.scene.copy(), int(time.monotonic() * 100)
                image[:8, : 8 * BITS] = np.repeat([255 * (stamp >> i & 1) for i in range(BITS)], 8)[:, None]
                frame = av.VideoFrame.from_ndarray(image, "bgr24")
                frame.pts = count
                if not self.stalled:
                    out.mux(stream.encode(frame))


class Service:
    """`maskwatch serve`, as a user starts it. `http` carries the token, and `events` fills from its stream."""

    def __init__(self, folder, *arguments, config=None, token=TOKEN, **environment):
        self.data, self.port, self.process = folder / "data", 0, None
        self.arguments = [*arguments, "--data", self.data]
        self.environment = os.environ | {"MASKWATCH_TOKEN": token} | environment
        if config:
            (folder / "site.toml").write_text(config, encoding="utf-8")
            self.arguments += ["--config", folder / "site.toml"]

    def start(self):
        command = [sys.executable, "-m", "maskwatch", "serve", *map(str, self.arguments), "--port", str(self.port)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=self.environment)
        self.lines, self.events = [], []
        self.threads = [threading.Thread(target=lambda: [self.lines.append(line) for line in self.process.stderr])]
        self.threads[0].start()
        until(lambda: "The token is in" in self.log or not self.threads[0].is_alive(), 60)
        found = re.search(r"http://127.0.0.1:(\d+)", self.log)
        assert found, self.log
        self.url, self.port = found[0], int(found[1])
        token = self.environment["MASKWATCH_TOKEN"] or (self.data / "token").read_text().strip()
        self.http = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {token}"}, timeout=30)
        stream = self.http.send(self.http.build_request("GET", "/api/v1/events"), stream=True)
        self.threads.append(threading.Thread(target=self._listen, args=(stream,)))
        self.threads[1].start()
        return self

    def _listen(self, stream):
        with suppress(httpx.HTTPError):
            for line in stream.iter_lines():
                if line.startswith("data: "):
                    self.events.append(json.loads(line[6:]))

    @property
    def log(self):
        return "".join(self.lines)

    def get(self, path, **query):
        return self.http.get(f"/api/v1/{path}", params=query).raise_for_status().json()

    def heard(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        status = self.process.wait(20)
        for thread in self.threads:
            thread.join()
        self.process.stderr.close()
        return status

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(kill=True)
        print(self.log)
        assert "Traceback" not in self.log


class Broker:
    """Mosquitto, set to queue all that it can for a subscriber who is away."""

    def __init__(self, folder):
        self.port, self.config, self.clients = free_port(), folder / "mosquitto.conf", []
        self.config.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\nqueue_qos0_messages true\n")

    def start(self):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self.config], stderr=subprocess.DEVNULL)
        until(self._answers)

    def _answers(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()
        for client in self.clients:
            client.disconnect()

    def subscribe(self, name=""):
        """A client whose `heard` fills with every message. One with a name has a lasting session."""
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=not name)
        client.heard, ready = [], threading.Event()
        client.on_message = lambda _, __, message: client.heard.append((time.time(), message))
        client.on_subscribe = lambda *_: ready.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", 1)
        client.loop_start()
        assert ready.wait(10)
        self.clients.append(client)
        return client


class Receiver:
    """Takes webhooks. `heard` holds each accepted one's time, headers and body."""

    def __init__(self):
        self.port, self.heard, self.refused = free_port(), [], []
        self.url, self.status = f"http://127.0.0.1:{self.port}/hook", lambda record: 204

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = receiver.status(json.loads(body))
                (receiver.heard if status < 300 else receiver.refused).append((time.time(), self.headers, body))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def records(self, kind):
        return [record for *_, body in self.heard if (record := json.loads(body))["type"] == kind]
