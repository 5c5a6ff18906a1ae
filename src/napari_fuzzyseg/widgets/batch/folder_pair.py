"""The folder of images, and the folder for their results."""

from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import FileEdit, LineEdit

from napari_fuzzyseg.widgets.batch.recipe_choice import typed_path
from napari_fuzzyseg.widgets.parts.controls import Form

RESULTS = "results"


class FolderPair(Form):
    """The results go into a folder among the images, until the user names another."""

    def __init__(self) -> None:
        self.images = folder_edit(
            "Images", "The folder of images. Only DICOM is found in sub-folders."
        )
        self.out = folder_edit("Results", "The folder for the labels, measurements and recipe.")
        self.channels = LineEdit(
            label="Channel files",
            tooltip="If each channel is a file: *_{channel}.tif makes A01_dna.tif and "
            "A01_actin.tif one image. *_{dna,actin}.tif takes only those two.",
        )
        self.channels.native.setPlaceholderText("such as *_{channel}.tif")
        super().__init__([self.images, self.channels, self.out])
        self._suggested_out: Path | None = None
        self.images.changed.connect(self._suggest_out)

    def _suggest_out(self) -> None:
        if (images := typed_path(self.images)) and typed_path(self.out) == self._suggested_out:
            self.out.value = (images.parent if images.is_file() else images) / RESULTS
            self._suggested_out = typed_path(self.out)


def folder_edit(label: str, tooltip: str) -> FileEdit:
    edit = FileEdit(mode=FileDialogMode.EXISTING_DIRECTORY, label=label, tooltip=tooltip)
    edit.choose_btn.text = "…"
    return edit
