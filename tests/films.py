"""Making test videos."""

from fractions import Fraction

import av
import cv2
import numpy as np

WIDTH, HEIGHT = 384, 256


def stage(*people):
    """A frame with each (photo, x) or (photo, x, side): the sample photo's head, that far from the left."""
    frame = np.full((HEIGHT, WIDTH + 512, 3), 150, np.uint8)
    for photo, x, *side in people:
        side = side[0] if side else 128
        frame[64 : 64 + side, 256 + round(x) : 256 + round(x) + side] = cv2.resize(
            photo[20:220, 125:325], (side, side), interpolation=cv2.INTER_AREA
        )
    return np.ascontiguousarray(frame[:, 256:-256])


def act(*scenes, rate=25):
    """(time, frame) for each (seconds, frame or function of the scene's time) in turn."""
    count = 0
    for seconds, scene in scenes:
        for i in range(round(seconds * rate)):
            yield count / rate, scene(i / rate) if callable(scene) else scene
            count += 1


def write(path, frames, codec="libx264", rate=25, prepare=None, sound=0, **options):
    """Encodes (time, frame) pairs, with `sound` seconds of silence alongside."""
    with av.open(str(path), "w", **options) as container:
        settings = {
            "libx264": {"preset": "ultrafast", "crf": "18", "bf": "2"},
            "libx265": {"preset": "ultrafast", "x265-params": "log-level=none"},
            "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
        }
        stream = container.add_stream(codec, rate, settings.get(codec, {}))
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        base = stream.cctx.time_base = Fraction(1, rate if str(path).endswith("avi") else 1000)
        for i, (time, image) in enumerate(frames):
            if not i:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
                stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv444p" if len(image) % 2 else "yuv420p"
                if prepare:
                    prepare(stream)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = round(time / base), base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence(container, audio, sound)
    return path


def silence(container, stream, seconds):
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    container.mux(stream.encode(frame) + stream.encode())


def read(path):
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield frame.time, frame.to_ndarray(format="bgr24")
