"""DICOM. pydicom reads the geometry, nested as it may be, and SimpleITK decodes the pixels.

Of a header, only numbers that describe the pixel grid, and the series' number, leave this folder.
"""

from napari_fuzzyseg.io.dicom.listing import SUFFIXES, list_series, recognises
from napari_fuzzyseg.io.dicom.reading import read
from napari_fuzzyseg.io.formats import Format

FORMAT = Format(
    "DICOM",
    SUFFIXES,
    read,
    list_series=list_series,
    recognises=recognises,
    results_suffix=lambda suffix: ".nii.gz",
)
