"""An image of a results folder, with its labels and what the tables know of their classes."""

import io
from dataclasses import replace

from napari_fuzzyseg.batch.annotation.entries import Entry
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.provenance import labels_checksum
from napari_fuzzyseg.batch.review_record import work_checksum
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.csv_text import from_csv
from napari_fuzzyseg.io.labelled import LabelKind, Labelled, object_classes
from napari_fuzzyseg.measurement.table import CLASS_NAME

_KINDS: dict[bool | None, LabelKind] = {True: "objects", False: "classes", None: "auto"}


def read_for_export(entry: Entry, *, with_classes: bool) -> tuple[Labelled, bool]:
    """Return an entry's labels, and whether only a part of its image was segmented.

    `with_classes` asks for the classes of its objects, if they have any.
    """
    (image, labels), known = entry.read(), entry.provenance
    assert known is not None  # or it could not be read
    manifest, file = Manifest(entry.out), entry.labels_path.name
    rows = from_csv(io.StringIO(manifest.text(entry.stem) or "label"), [CLASS_NAME])
    if CLASS_NAME in rows and not (known.objects or labels.class_names):
        # The program in which labels were corrected may have dropped their names.
        labels = labels.replace(class_names=rows.set_index("label")[CLASS_NAME].dropna().items())
    classes = object_classes(rows) if with_classes else {}
    if classes and work_checksum(manifest, file) != labels_checksum(manifest, entry.stem):
        raise InputError("Its objects were changed after they were classified. Run on it again.")
    masked = bool(known.masks or known.earlier or (known.reading or {}).get("nonzero"))
    return replace(Labelled.of(labels, _KINDS[known.objects], image), classes=classes), masked
