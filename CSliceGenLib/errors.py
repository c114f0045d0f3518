"""The one error that users are meant to read."""


class RefusedError(ValueError):
    """An input or a setting that CSliceGen cannot use. The message is one line and names the cause."""
