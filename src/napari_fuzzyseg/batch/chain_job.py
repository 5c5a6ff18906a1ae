"""The work on one image through all the steps of a recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.file_job import FileJob, FileReport
from napari_fuzzyseg.batch.inputs import Input, Reading, ReadOnce
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.recipe_files import recipe_id, text_of
from napari_fuzzyseg.batch.step_folders import folders_for
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.running import notes_by_step


@dataclass(frozen=True)
class ChainJob:
    """A job for each step, by name. A step reads the earlier ones' labels from their files."""

    steps: Mapping[str, FileJob]

    @classmethod
    def of(cls, chain: Chain, reading: Reading, out: Path, extras: Extras) -> Self:
        """`out` is a full path. A step's recipe in its folder includes those that it depends on."""
        jobs = {}
        for step, folder in zip(chain, folders_for(chain, out).values(), strict=True):
            text = text_of(chain.leading_to(step.name), Manifest(folder))
            own = replace(extras, memberships=extras.memberships and step.recipe.method.fuzzy)
            jobs[step.name] = FileJob(
                step.recipe, recipe_id(text), reading, folder, own, sources=chain.sources(step)
            )
        return cls(jobs)

    def run(self, item: Input, stem: str, *, chunked: bool = False) -> FileReport | None:
        """As `FileJob.run`. The first step that fails ends the work on the image."""
        source, reports = ReadOnce(item), {}
        for index, (name, job) in enumerate(self.steps.items()):
            with progress.stage(index / len(self.steps), (index + 1) / len(self.steps)):
                report = job.run(item, stem, chunked=chunked, source=source)
            if report is None or len(self.steps) == 1:
                return report
            if report.error and source.is_read:
                report = replace(report, error=f"In the step {name}: {report.error}")
            reports[name] = report
            if report.error:
                break
        each = list(reports.values())
        return replace(
            each[-1],
            was_done=all(report.was_done for report in each),
            corrected=any(report.corrected for report in each),
            replaced=any(report.replaced for report in each),
            notes=tuple(notes_by_step({name: own.notes for name, own in reports.items()})),
            steps=reports,
        )
