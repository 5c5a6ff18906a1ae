"""What the tables of a step take from the records of the other steps."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.provenance import Provenance, labels_checksum
from napari_fuzzyseg.batch.step_folders import step_folders
from napari_fuzzyseg.measurement.channel_columns import as_word
from napari_fuzzyseg.measurement.classes.classification import CLASS
from napari_fuzzyseg.measurement.parents import PARENT, key_columns, with_children
from napari_fuzzyseg.steps.running import notes_by_step

_SHARED = ["file", "unit"]
_LEFT_TO_THE_STEPS = ["labels_file", "counted", "recipe", "version"]


def outdated_by(provenance: Provenance, top: Path, stem: str) -> list[str]:
    """Return the earlier steps whose labels have changed since a step was made from them."""
    earlier = provenance.earlier.items()
    return [name for name, known in earlier if labels_checksum(Manifest(top / name), stem) != known]


def outdated_notes(provenance: Provenance, manifest: Manifest, stem: str) -> list[str]:
    return [
        f"The labels of {name} have changed since. Run on this image again."
        for name in outdated_by(provenance, manifest.folder.parent, stem)
    ]


def rows_with_children(manifest: Manifest, stem: str) -> str:
    """Return an image's rows, with the totals of later steps whose objects are its children."""
    top, name, text = manifest.folder.parent, manifest.folder.name, manifest.text(stem)
    for step, folder in step_folders(top).items():
        child = Provenance.of(Manifest(folder).record(stem))
        if child and child.parents == name and name not in outdated_by(child, top, stem):
            text = _with_totals(text, _rows(Manifest(folder), stem), step)
    return text


def _with_totals(text: str, children: pd.DataFrame, name: str) -> str:
    """The rows' own cells stay as they were written."""
    rows = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    rows = with_children(rows.astype(dict.fromkeys(key_columns(rows), int)), children, name)
    return rows.to_csv(index=False, lineterminator="\n", float_format="%.12g")


def counts_of(provenance: Provenance, manifest: Manifest, stem: str) -> dict[str, float]:
    """Return an image's children per parent, and its objects and their per cent in each class."""
    if not (provenance.parents or provenance.classify):
        return {}
    rows, counts = _rows(manifest, stem), dict[str, float]()
    if provenance.parents:
        parents = Provenance.of(Manifest(manifest.folder.parent / provenance.parents).record(stem))
        n_parents = parents.count if parents else 0
        counts[f"per_{provenance.parents}"] = n_parents and (rows[PARENT] > 0).sum() / n_parents
    for number, name in enumerate(_class_words(provenance.classify or {}), 1):
        counts[f"{name}_count"] = count = (rows[CLASS] == number).sum()
        counts[f"{name}_percent"] = count and 100 * count / len(rows)
    return counts


def _class_words(classify: Mapping[str, Any]) -> list[str]:
    words = [as_word(name) for name in classify.get("class_names", ())]
    if words and all(words) and len(set(words)) == len(words):
        return words
    return [f"class_{number + 1}" for number in range(classify.get("n_classes", 0))]


def _rows(manifest: Manifest, stem: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(manifest.text(stem)))


def summary_of_steps(summaries: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Put the steps' summaries side by side. An image that lacks a step has empty cells there."""
    images = pd.concat(summaries.values())[_SHARED]
    images = images[~images.index.duplicated()].sort_values("file", kind="stable")
    dropped = [*_SHARED, *_LEFT_TO_THE_STEPS, "corrected", "notes"]
    own = [
        summary.drop(columns=dropped).add_prefix(f"{name}_") for name, summary in summaries.items()
    ]

    def cells(stem: str, column: str) -> dict[str, str]:
        return {name: each[column][stem] for name, each in summaries.items() if stem in each.index}

    def notes(stem: str) -> str:
        return " ".join(notes_by_step({n: [t] * bool(t) for n, t in cells(stem, "notes").items()}))

    def corrected(stem: str) -> str:
        return " ".join(name for name, flag in cells(stem, "corrected").items() if flag)

    return images.join(own).assign(
        corrected=images.index.map(corrected), notes=images.index.map(notes)
    )
