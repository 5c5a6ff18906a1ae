"""What the package raises and warns."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class SegmentationWarning(UserWarning):
    """The result is valid but differs from what was asked for, such as in having fewer classes."""
