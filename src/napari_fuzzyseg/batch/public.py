"""`run`, which is `fuzzyseg run` for Python."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from napari_fuzzyseg.batch.executors import Executor
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.shared_fit import Fit
from napari_fuzzyseg.batch.step_folders import step_folders
from napari_fuzzyseg.batch.tables import TABLE
from napari_fuzzyseg.errors import InputError, warn
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.image import Spacing
from napari_fuzzyseg.io.csv_text import from_csv
from napari_fuzzyseg.measurement.table import CLASS_NAME
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.progress import Progress, reporting
from napari_fuzzyseg.steps.step import Step

PathName = str | PathLike[str]


def run(
    inputs: PathName | Iterable[PathName],
    recipe: Method | Model | Step | Sequence[Step] | PathName,
    out: PathName,
    *,
    fit: Fit | None = None,
    channels: str | None = None,
    mask: PathName | None = None,
    scribbles: PathName | None = None,
    seeds: PathName | None = None,
    nonzero: bool = False,
    axes: str | None = None,
    spacing: Spacing | None = None,
    unit: str | None = None,
    memberships: bool = False,
    overlays: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Segment and measure files and folders, as `fuzzyseg run` does.

    Running it again does only what is missing or out of date. An image that fails gives a
    `SegmentationWarning` with the cause, and the rest are done.

    Parameters
    ----------
    inputs
        A file or a folder, or a list of them.
    recipe
        A method, a fitted model, a list of `Step`s, or the path of a recipe.
    out
        The folder for the labels, the tables and the recipe. Of several steps, each gets a folder
        in it.
    fit
        "each" fits on each image, and "once" fits one model for all. By default a model is used
        as it is, and a method is fitted on each image.
    channels
        A pattern that groups separate files into one image: "*_{channel}.tif" makes A01_dna.tif
        and A01_actin.tif the channels dna and actin of A01.
    mask
        One mask file for all, or a folder of masks named like the images.
    scribbles
        Likewise for painted strokes. With `fit="once"`, a few images' strokes teach the model.
    seeds
        Likewise for the objects that `CellsFromNuclei` grows, such as an earlier run's results.
    nonzero
        Whether to segment only the pixels that are not 0.
    axes
        The images' axes, such as "TYX", in place of those that the files state.
    spacing, unit
        The pixel size and its unit, in place of the files' own.
    memberships, overlays
        Whether to write each class's membership, and a picture of the labels on each image.
    jobs
        How many files to work on at once. By default one per core, up to 8.
    progress
        As for `segment`.

    Returns
    -------
    pandas.DataFrame
        measurements.csv, which also has the rows of earlier runs into this folder. For several
        steps, their tables follow each other, and a first column `step` tells them apart.

    Raises
    ------
    InputError
        If the recipe or the inputs cannot be used, or every image failed.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fs.write(f"{folder}/a.tif", np.eye(5, dtype="u1"))
    ...     table = fs.run(folder, fs.Otsu(), f"{folder}/results")
    >>> table[["file", "label", "count"]].to_numpy().tolist()
    [['a.tif', 1, 20], ['a.tif', 2, 5]]
    """
    if fit not in (None, "each", "once"):
        raise InputError(f"fit={fit!r} is unknown. Choose 'each' or 'once'.")
    sizes = None if spacing is None else tuple(np.ravel(spacing).astype(float).tolist())
    listed = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    out = checks.path(out)
    with reporting(progress):
        ended = run_folder(
            [checks.path(each) for each in listed],
            checks.path(recipe) if isinstance(recipe, str | PathLike) else recipe,
            out,
            fit=fit,
            reading=Reading(
                axes, sizes, unit, _path(mask), nonzero, _path(scribbles), _path(seeds), channels
            ),
            extras=Extras(memberships, overlays),
            executor=Executor(jobs, processes=False),
        )
    if not ended.has_results:
        raise InputError(ended.reports[0].messages[-1])
    warn([*(message for report in ended.reports for message in report.messages), *ended.notes])
    if not (tables := {name: _table_in(folder) for name, folder in step_folders(out).items()}):
        return _table_in(out)
    return pd.concat(tables, names=["step"]).reset_index("step").reset_index(drop=True)


def _table_in(out: Path) -> pd.DataFrame:
    return from_csv(out / TABLE, ("file", "unit", CLASS_NAME, "labels_file"))


def _path(name: PathName | None) -> Path | None:
    return None if name is None else checks.path(name)
