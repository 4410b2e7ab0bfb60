"""Each feature through each interface, on one core: `python benchmarks/features.py DATA PEER [TABLE...]`.

DATA has `scenes`, `faces` and `videos`; PEER is RFB-640's ONNX file. A TABLE is photos, folders, videos, others or
training. Linux only.
"""

import http.client
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path

import cv2
import inputs
from harness import Service, post, seconds

from maskwatch import Checker, Gallery, draw, read_photo, watch
from maskwatch.core.policy import Policy
from maskwatch.core.rules import Rules
from maskwatch.lab.peer import Peer
from maskwatch.lab.plans import Setup
from maskwatch.media.photos import SAMPLE
from maskwatch.media.saving import save_copy
from maskwatch.media.video import Video
from maskwatch.streams.report import Report

CORES = sorted(os.sched_getaffinity(0))
DECODE_ALL = "import sys, cv2; cv2.setNumThreads(0); [cv2.imread(file).shape for file in sys.argv[1:]]"


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def each(work: Callable[..., object], items: Iterable[object]) -> float:
    """Mean milliseconds, in the faster of two passes."""
    items = list(items)
    return 1000 * min(seconds(lambda: [work(item) is None for item in items]) for _ in range(2)) / len(items)


def python(*arguments: object, cores: int = 1) -> float:
    """Seconds for a whole process."""
    command = ["taskset", "-c", ",".join(map(str, CORES[:cores])), sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def command(*arguments: object, cores: int = 1) -> float:
    return python("-m", "maskwatch", *arguments, cores=cores)


class Bench:
    def __init__(self, data: Path, peer: Path, scratch: Path) -> None:
        self.data, self.scratch, self.checker, self.peer = data, scratch, Checker(), Peer(peer, 1)

    @cached_property
    def files(self) -> dict[str, list[Path]]:
        return inputs.photos(self.data / "scenes/test", self.data / "faces/test", self.scratch)

    def links(self, files: list[Path], count: int) -> list[Path]:
        """A new folder's files, which repeat those given."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for i in range(count):
            (folder / f"{i}{files[0].suffix}").symlink_to(files[i % len(files)])
        return sorted(folder.iterdir())

    def nets_alone(self, work: Callable[[], object]) -> float:
        """Milliseconds for the networks to run again on what `work` gave them."""
        calls, networks = [], self.checker.backend.networks
        sessions = [network.session for network in networks]
        for network, session in zip(networks, sessions, strict=True):
            network.session = lambda pixels, run=session: calls.append((run, pixels)) or run(pixels)
        work()
        for network, session in zip(networks, sessions, strict=True):
            network.session = session
        return len(calls) * each(lambda call: call[0](call[1]), calls)

    def photos(self) -> None:
        row("ms a JPEG", "Library", "Command", "HTTP", "Annotated", "RFB-640", "Decoding alone", "Nets alone")
        check = self.checker.check
        with Service(self.scratch) as service:

            def annotate(file: Path) -> None:
                save_copy(draw(file, check(file)), self.scratch, "copy")

            for name, files in self.files.items():
                library, connection = each(check, files * 2), http.client.HTTPConnection("127.0.0.1", service.port)
                few, more = (self.links(files, len(files) * round(1 + ms / library / len(files))) for ms in (500, 3000))
                row(
                    name,
                    library,
                    1000
                    * (command("check", more[0].parent) - command("check", few[0].parent))
                    / (len(more) - len(few)),
                    each(partial(post, connection), map(Path.read_bytes, files * 2)),
                    each(annotate, files),
                    each(lambda file: self.peer.check(cv2.imread(file)), files),
                    each(cv2.imread, files),
                    self.nets_alone(lambda files=files: list(map(check, files))) / len(files),
                )

    def folders(self) -> None:
        row("Seconds, start-up included", "One core", "Two cores", "Decoding alone, one core")
        for name, count in (("Scene, up to 800 px", 1), ("12 megapixels", 40), ("12 megapixels", 200)):
            files = self.links(self.files[name], count)
            times = [command("check", files[0].parent, cores=cores) for cores in (1, 2)]
            row(f"{count}: {name}", *times, python("-c", DECODE_ALL, *files))

    def videos(self) -> None:
        row("ms a frame", "Library", "Command", "Gate", "Annotated", "RFB-640", "Decoding alone", "Nets alone")
        clips = self.data / "videos"
        for name, file in inputs.videos(clips / "queue.mp4", clips / "no-people.mp4", self.scratch).items():

            def watching(file: Path = file, **options: object) -> None:
                list(watch(file, self.checker, **options))

            frames, three = sum(1 for _ in Video(str(file))), self.links([file], 3)
            times = [
                each(watching, [file]),
                500 * (command("check", *three) - command("check", file)),
                1000 * seconds(lambda: watching(gate=True)),
                1000 * seconds(lambda: watching(save=self.scratch)),
                1000 * seconds(lambda file=file: [self.peer.check(frame.picture()) for frame in Video(str(file))]),
                each(lambda file: sum(1 for _ in Video(str(file))), [file]),
                self.nets_alone(watching),
            ]
            row(name, *(ms / frames for ms in times))

    def others(self) -> None:
        row("Enrolling, ms a photo", "Library", "Command", "HTTP", "Decoding alone")
        gallery, large = Gallery(self.scratch / "people", self.checker), self.scratch / "large.jpg"
        cv2.imwrite(large, inputs.grainy(read_photo(SAMPLE), (3464, 3464)))
        with Service(self.scratch) as service:

            def upload(file: Path) -> None:
                service.http.post(
                    "/api/v1/people", data={"name": "A"}, files={"photos": file.read_bytes()}
                ).raise_for_status()

            for name, file, count in (("512 px", SAMPLE, 200), ("12 megapixels", large, 20)):
                add = ("people", "add", "--data", self.scratch / "people", "A")
                more = command(*add, *self.links([file], count + 1)) - command(*add, file)
                library = each(lambda file: gallery.add("A", file), [file] * 5)
                row(name, library, 1000 * more / count, each(upload, [file] * 5), each(cv2.imread, [file] * 5))
        report = Report(Rules(Policy.ANY))
        records = [
            self.checker.check(file).to_record(file.name) for file in sorted(self.data.glob("scenes/test/*"))[::10]
        ]
        visits = [visit.to_record("queue") for visit in watch(self.data / "videos/queue.mp4", self.checker)]
        for i in range(10_000):
            report.add(records[i % len(records)])
            report.add(visits[i % len(visits)] | {"start": i, "end": i + 5})
        print(f"A report of 10,000 photos and 10,000 visits: {seconds(report.render):.2f} s")

    def training(self) -> None:
        """On the validation photos, which load sooner and are cut alike."""
        import numpy as np
        import torch

        from maskwatch.lab.trained import parts

        torch.set_num_threads(1)
        for labels in (self.data / "scenes/val.json", self.data / "faces/val.csv"):
            (folder := self.scratch / "data" / labels.parent.name).mkdir(parents=True)
            for split in ("train", "val"):
                (folder / split).symlink_to(labels.with_suffix(""))
                (folder / split).with_suffix(labels.suffix).symlink_to(labels)
        row("Training, ms a step", "Loader", "Net alone")
        for name in ("finder", "reader", "glance"):
            recipe, rng = parts(name)[0](self.scratch / "data", Setup(fresh=False)), np.random.default_rng(0)
            net, pixels = (
                recipe.net.to(memory_format=torch.channels_last),
                torch.from_numpy(recipe.batch(rng)["pixels"]),
            )
            learning = each(lambda net, pixels=pixels: sum(map(torch.sum, net(pixels))).backward(), [net] * 4)
            row(name, each(recipe.batch, [rng] * 10), learning)


if __name__ == "__main__":
    cv2.setNumThreads(0)
    os.sched_setaffinity(0, CORES[:1])
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(scratch))
        for table in sys.argv[3:] or ("photos", "folders", "videos", "others", "training"):
            getattr(bench, table)()
