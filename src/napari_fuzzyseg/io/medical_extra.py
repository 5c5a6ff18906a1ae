"""The libraries of the `medical` extra, which are imported only when a file needs them."""

from importlib import import_module
from typing import Any

from napari_fuzzyseg.errors import InputError


def library(name: str) -> Any:
    """Return SimpleITK or pydicom, or say how to install it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f'DICOM, NRRD and MHA need {name}. Run: pip install "napari-fuzzyseg[medical]"'
        ) from error
