"""Watches many RTSP cameras for a while: `python benchmarks/cameras.py CAMERAS SECONDS CLIP...`.

The clips become 720p H.264 at 10 frames a second and 2 Mbit/s, and the cameras take them in turn. MediaMTX and the
publishers share the machine's cores with the service.
"""

import itertools
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import av
from harness import Service, free_port, program, until
from prometheus_client.parser import text_string_to_metric_families

RATE, SAMPLE_SECONDS = 10, 10


def convert(clip: str, path: Path) -> Path:
    with av.open(clip) as source, av.open(path, "w") as target:
        options = {"preset": "veryfast", "tune": "zerolatency", "g": "20", "b": "2M", "threads": "1"}
        stream, count = target.add_stream("libx264", RATE, options, width=1280, height=720), 0
        for frame in source.decode(video=0):
            if frame.time * RATE >= count:
                picture = av.VideoFrame.from_ndarray(
                    frame.to_ndarray(width=1280, height=720, format="yuv420p"), "yuv420p"
                )
                picture.pts, count = count, count + 1
                target.mux(stream.encode(picture))
        target.mux(stream.encode())
    return path


def publish(path: Path, url: str) -> None:
    """Loops the encoded packets at their pace, until the server stops."""
    with suppress(av.FFmpegError), av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as out:
        with av.open(path) as source:
            stream = out.add_stream_from_template(source.streams.video[0])
            packets = [(bytes(p), p.is_keyframe) for p in source.demux(video=0) if p.size]
            base = source.streams.video[0].time_base
        began = time.monotonic()
        for i, (data, is_key) in enumerate(itertools.cycle(packets)):
            time.sleep(max(0, began + i / RATE - time.monotonic()))
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, base, is_key
            packet.pts = packet.dts = round(i / RATE / base)
            out.mux(packet)


def scrape(service: Service) -> dict[str, list[float]]:
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return {family.name.removeprefix("maskwatch_"): [sample.value for sample in family.samples] for family in families}


def measure(service: Service, cameras: int, seconds: int) -> None:
    until(lambda: all(camera["online"] for camera in service.get("cameras")["cameras"]), 60)
    time.sleep(10)
    began, samples = time.monotonic(), [scrape(service)]
    for _ in range(seconds // SAMPLE_SECONDS):
        time.sleep(SAMPLE_SECONDS)
        samples.append(scrape(service))
    took, first, last = time.monotonic() - began, samples[0], samples[-1]
    rates = [(b - a) / took for a, b in zip(first["camera_frames"], last["camera_frames"], strict=True)]
    cpu = (last["process_cpu_seconds"][0] - first["process_cpu_seconds"][0]) / took
    megabytes = [round(sample["process_resident_memory_bytes"][0] / 1e6) for sample in samples]
    people = sum(sum(sample["camera_people"]) for sample in samples) / len(samples) / cameras
    print(f"{cameras} cameras for {took:.0f} s, {people:.1f} people in each, {sum(last['visits']):.0f} visits")
    behind = [max(sample["camera_most_behind_seconds"]) for sample in samples]
    print(f"most behind: {max(behind[1:]):.2f} s ({behind[0]:.2f} on starting); outages: {len(service.get('outages'))}")
    print(f"frames a second: {min(rates):.1f} to {max(rates):.1f}; CPU: {cpu / cameras:.1%} of a core for each")
    print(f"MB: most {max(megabytes)}; by the minute {megabytes[:: 60 // SAMPLE_SECONDS]}")


def main(folder: Path, cameras: int, seconds: int, clips: list[str]) -> None:
    films, port = [convert(clip, folder / f"{i}.mp4") for i, clip in enumerate(clips)], free_port()
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"rtspTransports": ["tcp"], "logLevel": "error"}
    (folder / "rtsp.yml").write_text(json.dumps(settings | {"rtspAddress": f"127.0.0.1:{port}", "paths": {"all": {}}}))
    urls = [f"rtsp://127.0.0.1:{port}/{i}" for i in range(cameras)]
    with subprocess.Popen([program("mediamtx"), "rtsp.yml"], cwd=folder) as server:
        try:
            time.sleep(1)
            publishers = [threading.Thread(target=publish, args=pair) for pair in zip(itertools.cycle(films), urls)]
            for publisher in publishers:
                publisher.start()
                time.sleep(0.13)  # real cameras are not in step
            with Service(folder, *urls) as service:
                measure(service, cameras, seconds)
        finally:
            server.kill()
    for publisher in publishers:
        publisher.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
