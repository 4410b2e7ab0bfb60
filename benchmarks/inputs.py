"""Photos and videos of sizes that nothing was tuned to, made from a folder of scenes and one of portraits."""

from pathlib import Path

import cv2
import numpy as np
from harness import write

from maskwatch import read_photo
from maskwatch.media.video import Video

GRAIN = 3
"""Enlarged pictures are smooth, and would decode faster than a camera's. This much noise makes up for that."""


def grainy(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    noise = cv2.randn(np.empty((size[1], size[0] * 3), np.int8), 0, GRAIN).reshape(size[1], size[0], 3)
    return cv2.add(cv2.resize(image, size), noise, dtype=cv2.CV_8U)


def photos(scenes: Path, portraits: Path, out: Path) -> dict[str, list[Path]]:
    """JPEG files of each sort."""
    scene_files, face_files = sorted(scenes.iterdir())[::5], sorted(portraits.iterdir())
    wide = [image for image in map(read_photo, scene_files) if 1.25 < image.shape[1] / image.shape[0] < 1.55]

    def crowd(first: int) -> np.ndarray:
        faces = [cv2.resize(read_photo(file), (96, 96)) for file in face_files[first :: len(face_files) // 200][:200]]
        return np.vstack([np.hstack(faces[start : start + 20]) for start in range(0, 200, 20)])

    sorts = {
        "Thumbnail, 128 px": map(read_photo, face_files[:: len(face_files) // 200]),
        "Scene, up to 800 px": map(read_photo, scene_files),
        "Crowd of 200": map(crowd, range(4)),
        "12 megapixels": (grainy(image, (4000, 3000)) for image in wide[:: len(wide) // 10][:10]),
        "48 megapixels": (grainy(image, (8000, 6000)) for image in wide[:: len(wide) // 3][:3]),
    }
    files: dict[str, list[Path]] = {name: [] for name in sorts}
    for name, images in sorts.items():
        for image in images:
            path = out / f"{name} {len(files[name])}.jpg"
            cv2.imwrite(str(path), image, [cv2.IMWRITE_JPEG_QUALITY, 92])
            files[name].append(path)
    return files


def videos(clip: Path, empty: Path, out: Path) -> dict[str, Path]:
    """H.264 of a clip with people in it, and of the first frame of one without, as an idle camera would send it."""
    frames = [frame.picture() for frame, _ in zip(Video(str(clip)), range(100), strict=False)]
    still = next(iter(Video(str(empty)))).picture()
    idle = [grainy(still, (1920, 1080)) for _ in range(5)]
    sorts = {
        "Idle camera, 1080p": (idle[i % 5] for i in range(250)),
        "People, 1080p": (cv2.resize(frame, (1920, 1080)) for frame in frames),
        "People, 4K": (cv2.resize(frame, (3840, 2160)) for frame in frames),
    }

    def as_a_camera(stream) -> None:
        stream.cctx.options = {"preset": "superfast", "crf": "26", "g": "50"}

    return {
        name: write(out / f"{number}.mp4", ((i / 25, image) for i, image in enumerate(images)), prepare=as_a_camera)
        for number, (name, images) in enumerate(sorts.items())
    }
