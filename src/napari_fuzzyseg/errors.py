"""What the package raises and warns."""

import warnings
from collections.abc import Iterable

from napari_fuzzyseg.brief_help import BriefHelp


class InputError(ValueError, metaclass=BriefHelp):
    """The input cannot be used.

    Parameters
    ----------
    message : str
        Names the cause and the remedy.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> try:
    ...     fs.FCM(n_clases=3)
    ... except fs.InputError as error:
    ...     print(error)
    FCM: 'n_clases' is unknown; use 'n_classes'.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)


class SegmentationWarning(UserWarning, metaclass=BriefHelp):
    """The result is valid but differs from what was asked for, such as in having fewer classes.

    Parameters
    ----------
    message : str
        Says what differs.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always", fs.SegmentationWarning)
    ...     result = fs.segment(np.zeros((8, 8)), fs.FCM(n_classes=3))
    >>> print(caught[0].message)
    The image is constant, so there is nothing to tell apart.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)


def warn(notes: Iterable[str]) -> None:
    """Issue notes as warnings, from the line that called a public function."""
    for note in notes:
        warnings.warn(note, SegmentationWarning, stacklevel=3)


def explain(error: Exception, out_of_memory: str) -> str:
    """Return a failure as one line for the user. `out_of_memory` is the remedy for that one."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"There is not enough memory. {out_of_memory}"
    return f"{type(error).__name__}: {error}"
