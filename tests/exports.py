"""Writes labelled photos as labelling tools export them."""

import json

import cv2

NAMES = ["with_mask", "without_mask", "mask_weared_incorrect"]


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_bytes(content.encode())
    else:
        cv2.imwrite(str(path), content)


def voc_text(name, image, faces):
    objects = "".join(
        f"\t<object>\n\t\t<name>{label}</name>\n\t\t<difficult>0</difficult>\n\t\t<bndbox><xmin>{x1}</xmin>"
        f"<ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox>\n\t</object>\n"
        for label, (x1, y1, x2, y2) in faces
    )
    size = f"<size><width>{image.shape[1]}</width><height>{image.shape[0]}</height><depth>3</depth></size>"
    return f"<annotation>\n\t<filename>{name}</filename>\n\t{size}\n{objects}</annotation>\n"


def yolo_text(_, image, faces):
    h, w = image.shape[:2]
    return "".join(
        f"{NAMES.index(label)} {(x1 + x2) / 2 / w:.6f} {(y1 + y2) / 2 / h:.6f} {(x2 - x1) / w:.6f} "
        f"{(y2 - y1) / h:.6f}\n"
        for label, (x1, y1, x2, y2) in faces
    )


def coco_text(photos, prefix=""):
    """With the unused parent category that Roboflow adds."""
    return json.dumps(
        {
            "categories": [{"id": i, "name": name} for i, name in enumerate(["people-ward", *NAMES])],
            "images": [
                {"id": i, "file_name": prefix + name, "width": image.shape[1], "height": image.shape[0]}
                for i, (name, image, _) in enumerate(photos)
            ],
            "annotations": [
                {"image_id": i, "category_id": 1 + NAMES.index(label), "bbox": [x1, y1, x2 - x1, y2 - y1], "iscrowd": 0}
                for i, (_, _, faces) in enumerate(photos)
                for label, (x1, y1, x2, y2) in faces
            ],
        }
    )


LINES = "\n".join(NAMES) + "\n"
ROBOFLOW = f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\n\nnc: 3\nnames: {NAMES}\n"
ULTRALYTICS = "path: ./\ntrain: train.txt\nnames:\n" + "".join(f"  {i}: {name}\n" for i, name in enumerate(NAMES))
LAYOUTS = {
    # where photos go, where labels go, a split's list or a COCO path prefix, and other files
    "roboflow coco": ("{split}", "{split}/_annotations.coco.json", "", {}),
    "roboflow voc": ("{split}", "{split}/{stem}.xml", "", {"README.roboflow.txt": "Ward\n"}),
    "roboflow yolo": ("{split}/images", "{split}/labels/{stem}.txt", "", {"data.yaml": ROBOFLOW}),
    "roboflow darknet": ("{split}", "{split}/{stem}.txt", "", {"train/_darknet.labels": LINES}),
    "roboflow folders": ("{split}/{label}", "", "", {}),
    "cvat coco": ("images/{split}", "annotations/instances_{split}.json", "", {}),
    "cvat voc": ("JPEGImages", "Annotations/{stem}.xml", "ImageSets/Main/{split}.txt", {"labelmap.txt": "a:::\n"}),
    "cvat yolo": ("obj_{split}_data", "obj_{split}_data/{stem}.txt", "{split}.txt", {"obj.names": LINES}),
    "cvat ultralytics": ("images/{split}", "labels/{split}/{stem}.txt", "{split}.txt", {"data.yaml": ULTRALYTICS}),
    "label studio coco": ("images", "result.json", "..\\..\\label-studio\\media\\upload\\4\\", {}),
    "label studio voc": ("images", "Annotations/{stem}.xml", "", {}),
    "label studio yolo": ("images", "labels/{stem}.txt", "", {"classes.txt": LINES, "notes.json": "{}"}),
    "labelimg voc": (".", "{stem}.xml", "", {}),
    "labelimg yolo": (".", "{stem}.txt", "", {"classes.txt": LINES + "dog\nmeatballs\n"}),
    "kaggle voc": ("archive/images", "archive/annotations/{stem}.xml", "", {}),
    "kaggle folders": ("archive/data/{label}", "", "", {}),
}


def export(root, layout, splits):
    """`splits` has each split's photos, each a name, pixels and faces. A face is a class name and a box."""
    images, labels, extra, others = LAYOUTS[layout]
    if "{split}" not in images + labels + extra:
        splits = {"": [photo for photos in splits.values() for photo in photos]}
    for name, text in others.items():
        put(root / name, text)
    for split, photos in splits.items():
        for name, image, faces in photos:
            put(root / images.format(split=split, label=faces and faces[0][0]) / name, image)
            if text := {"xml": voc_text, "txt": yolo_text}.get(labels[-3:]):
                put(root / labels.format(split=split, stem=name.rpartition(".")[0]), text(name, image, faces))
        if labels.endswith("json"):
            put(root / labels.format(split=split), coco_text(photos, extra))
        elif extra:
            folder = f"data/{images.format(split=split)}/"
            lines = [name.rpartition(".")[0] if "voc" in layout else folder + name for name, _, _ in photos]
            put(root / extra.format(split=split), "\n".join(lines))
    return root
