"""Errors whose message is meant for the user."""


class MaskwatchError(Exception):
    """Base of every error that maskwatch raises on purpose."""


class MediaError(MaskwatchError, ValueError):
    """A photo or video cannot be read."""


class ModelError(MaskwatchError, ValueError):
    """A model folder, file or runtime cannot be used."""


class DataError(MaskwatchError, ValueError):
    """A labelled data set or a training run's folder cannot be used."""


class OtherFormatError(MediaError):
    """A file is not of the sort that was tried: it may yet be a video rather than a photo, or the reverse."""


class StoreError(MaskwatchError):
    """The data folder cannot be read or written."""


class ConfigError(MaskwatchError, ValueError):
    """A site's settings cannot be used."""


class PersonError(MaskwatchError, ValueError):
    """A name cannot be enrolled, or is not."""
