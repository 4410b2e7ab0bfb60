"""Labelled photos, read as labelling tools export them. Each format has a module."""

from maskwatch.lab.datasets.labels import Label, Photo, read_pixels
from maskwatch.lab.datasets.sets import DataSet, read_labels

__all__ = ["DataSet", "Label", "Photo", "read_labels", "read_pixels"]
