"""Brings the rows of corrected labels up to date, for the images that a run was not given."""

from collections.abc import Collection
from dataclasses import replace

from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.file_job import FileJob
from napari_fuzzyseg.batch.inputs import Input, Reading
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.provenance import (
    Provenance,
    contents_of,
    labels_checksum,
    labels_file,
    provenances,
    series_of,
    table_sources,
)
from napari_fuzzyseg.batch.review_record import work_checksum
from napari_fuzzyseg.errors import InputError


def measure_other_corrections(job: FileJob, in_run: Collection[str]) -> list[str]:
    """Measure the corrected labels of images whose stems are not `in_run`. Return notes."""
    manifest, notes = Manifest(job.out), []
    for stem in [stem for stem, _ in provenances(manifest) if stem not in in_run]:
        with locks.writing_image(job.out, stem):
            file, provenance = labels_file(manifest, stem), Provenance.of(manifest.record(stem))
            measured = labels_checksum(manifest, stem)
            if provenance is None or work_checksum(manifest, file) in (None, measured):
                continue
            if error := _measure(job, stem, provenance):
                notes.append(f"{file} has changed, and its rows are those from before. {error}")
    return notes


def _measure(job: FileJob, stem: str, provenance: Provenance) -> str:
    """Return why it could not be done, or nothing."""
    try:
        series = series_of(provenance, job.out)
        is_at_hand = contents_of(series) == provenance.contents
    except (InputError, OSError):
        is_at_hand = False
    if not is_at_hand or provenance.reading is None:
        return "Run on its image again to measure it."
    own_job = replace(
        job,
        reading=Reading(**provenance.reading),
        extras=Extras(),
        only_measures=True,
        sources=table_sources(provenance),
    )
    report = own_job.run(Input(series, provenance.name), stem, chunked=True)
    return report.error if report else ""
