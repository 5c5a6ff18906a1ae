"""The Batch dock."""

from collections import deque
from dataclasses import replace
from functools import partial

from magicgui.widgets import CheckBox, LineEdit
from napari.viewer import Viewer
from qtpy.QtCore import QTimer

from napari_fuzzyseg.batch.file_job import FileReport
from napari_fuzzyseg.batch.folder import RunReport, run_folder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.tables import SUMMARY, TABLE
from napari_fuzzyseg.image.units import LENGTHS, MICROMETRE, parse_spacing
from napari_fuzzyseg.widgets.batch.folder_pair import FolderPair, folder_edit
from napari_fuzzyseg.widgets.batch.recipe_choice import RecipeChoice, path_in, typed_path
from napari_fuzzyseg.widgets.batch.results import Results
from napari_fuzzyseg.widgets.parts.controls import Choice, Fold, Form, Row, Text
from napari_fuzzyseg.widgets.parts.dock import Dock
from napari_fuzzyseg.widgets.parts.runner import Runner

_LIST_EVERY_MS = 500


class BatchWidget(Dock):
    """Segments every image in a folder, as `fuzzyseg run` does."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        folders = FolderPair()
        self.images, self.channels, self.out = folders.images, folders.channels, folders.out
        self.recipe = RecipeChoice(self.viewer)
        self.memberships = CheckBox(
            text="Memberships", tooltip="Also write each class's membership."
        )
        self.overlays = CheckBox(
            text="Overlay pictures", tooltip="Also write a PNG of each result."
        )
        self.reading = ReadingForm()
        self.advanced = Fold(
            "Advanced",
            "Masks, scribbles, seeds, axes, spacing and more parameters.",
            [self.reading, self.recipe.advanced],
        )
        self.runner = Runner("Segment the images. What is already done is skipped.")
        self.summary = Text()
        self.results = Results(self.viewer)
        self.extend(
            [
                Text("Segment and measure every image in a folder."),
                folders,
                self.recipe,
                Row([self.memberships, self.overlays]),
                self.advanced,
                self.runner,
                self.summary,
                self.results,
            ]
        )
        # Filled by the worker, and listed in batches: a table redrawn per file would lag.
        self._arrived: deque[FileReport] = deque()
        self._timer = QTimer(self.native)
        self._timer.setInterval(_LIST_EVERY_MS)
        self._timer.timeout.connect(self._list_arrived)
        self.runner.run_button.clicked.connect(self._run)
        self.runner.finished.connect(self._on_finished)

    def _run(self) -> None:
        with self.runner.reporting_errors():
            images = path_in(self.images, "the folder of images")
            out = path_in(self.out, "a folder for the results")
            reading, arrived = self.reading.chosen(), deque[FileReport]()
            reading = replace(
                reading,
                axes=reading.axes or self.recipe.axes or None,
                channels=self.channels.value.strip() or None,
            )
            recipe, remarks = self.recipe.recipe()
            work = partial(
                run_folder,
                [images],
                recipe,
                out,
                fit=self.recipe.chosen_fit,
                reading=reading,
                extras=Extras(self.memberships.value, self.overlays.value),
                on_report=lambda report, total: arrived.append(report),
            )
            self._arrived = arrived
            self.results.begin(reading)
            self.summary.say(remarks)
            self.runner.start(work, partial(self._show_summary, remarks))
            self._timer.start()

    def _list_arrived(self) -> None:
        if self._arrived:
            self.results.add([self._arrived.popleft() for _ in range(len(self._arrived))])

    def _on_finished(self) -> None:
        self._timer.stop()
        self._list_arrived()

    def _show_summary(self, remarks: str, summary: RunReport) -> None:
        self._arrived.clear()
        self.results.replace_all(sorted(summary.reports, key=lambda report: not report.error))
        has_steps = any(report.steps for report in summary.reports)
        where = " in each step's folder," * has_steps
        table = f"The tables are {TABLE}{where} and {SUMMARY}." * summary.has_results
        self.summary.say(" ".join(filter(None, [summary.headline, table, remarks, *summary.notes])))


class ReadingForm(Form):
    """What the user can say about the images beyond what their files say."""

    def __init__(self) -> None:
        self.mask = folder_edit(
            "Masks", "A folder of masks named like the images, or one mask file."
        )
        self.scribbles = folder_edit(
            "Scribbles", "Likewise for painted classes. Fit once, and a few images' serve all."
        )
        self.seeds = folder_edit(
            "Seeds", "For Cells from nuclei: such as the results of a run on them."
        )
        self.nonzero = CheckBox(
            text="Leave out pixels that are 0", tooltip="Such as around a skull-stripped brain."
        )
        self.axes = LineEdit(
            label="Axes", tooltip="Such as TYX or ZCYX, where the files do not say. S is RGB."
        )
        self.spacing = LineEdit(
            label="Pixel size", tooltip="One number, or Z,Y,X such as 2,0.5,0.5, for all images."
        )
        self.unit = Choice(
            label="Its unit",
            choices=LENGTHS,
            value=MICROMETRE,
            tooltip="The unit of that size.",
        )
        for edit in (self.axes, self.spacing):
            edit.native.setPlaceholderText("as in the files")
        super().__init__(
            [
                self.mask,
                self.scribbles,
                self.seeds,
                self.nonzero,
                self.axes,
                self.spacing,
                self.unit,
            ]
        )

    def chosen(self) -> Reading:
        spacing = parse_spacing(self.spacing.value) if self.spacing.value.strip() else None
        return Reading(
            axes=self.axes.value.strip() or None,
            spacing=spacing,
            unit=self.unit.value if spacing else None,
            mask=typed_path(self.mask),
            nonzero=self.nonzero.value,
            scribbles=typed_path(self.scribbles),
            seeds=typed_path(self.seeds),
        )
