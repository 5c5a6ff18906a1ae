"""Chooses what a folder is run with: a method, a recipe file, or the recipe of a result layer."""

from pathlib import Path
from typing import Any

from magicgui.widgets import FileEdit
from napari.layers import Labels, Layer
from napari.viewer import Viewer

from napari_fuzzyseg.batch.shared_fit import Fit
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.registry import all_methods
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.widgets.layers.lineage import LayerLink, is_result
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.method.layer_chain import chain_of
from napari_fuzzyseg.widgets.parts.controls import Choice, Column, Form, LayerChoice
from napari_fuzzyseg.widgets.parts.parameter_form import ParameterForm
from napari_fuzzyseg.widgets.warm_up import rehearsals
from napari_fuzzyseg.widgets.warm_up.background import warm_up

FROM_FILE = "From a recipe file"
FROM_LAYER = "As in a result layer"
_FITS: dict[str, Fit | None] = {"on each image": "each", "once for all": "once"}
_AS_SAVED: dict[str, Fit | None] = {"as in the recipe": None}


class RecipeChoice(Column):
    """`advanced` holds the chosen method's further parameters, for the dock to fold away."""

    def __init__(self, viewer: Viewer) -> None:
        self._methods = {method.title: method for method in all_methods().values()}
        self.source = Choice(
            label="Method",
            choices=[FROM_FILE, FROM_LAYER, *sorted(self._methods)],
            value=all_methods()["fcm"].title,
            tooltip="A method, a saved recipe, or the steps that made one of the layers.",
        )
        self.file = FileEdit(
            label="Recipe", filter="*.json", tooltip="A recipe saved from a method's widget."
        )
        self.file.choose_btn.text = "…"
        self.layer = LayerChoice(
            viewer, _has_recipe, label="Layer", tooltip="Labels that a method's widget made."
        )
        self.fit = Choice(
            label="Fit",
            choices=lambda _: list(
                _FITS if self.source.value in self._methods else _AS_SAVED | _FITS
            ),
            tooltip="Fitting on each image adapts to its brightness. Fitting once, or using a "
            "recipe's fitted model, gives the same class numbers in every image.",
        )
        self._forms: dict[str, ParameterForm] = {}
        self._file_row, self._layer_row = Form([self.file]), Form([self.layer])
        self._basic, self.advanced = Column(), Column()
        rows = [Form([self.source]), self._file_row, self._layer_row, self._basic, Form([self.fit])]
        super().__init__(rows)
        self._viewer = viewer
        self.source.changed.connect(self._show_source)
        viewer.layers.selection.events.active.connect(self._choose_selected_layer)
        viewer.layers.events.inserted.connect(self._choose_selected_layer, position="last")
        self._choose_selected_layer(newest=True)
        self._show_source()

    @property
    def parameters(self) -> ParameterForm:
        """The form of the chosen method."""
        return self._forms[self.source.value]

    @property
    def chosen_fit(self) -> Fit | None:
        return _FITS.get(self.fit.value)

    def recipe(self) -> tuple[Chain | Path, str]:
        """Return what is to be run, and remarks on the steps that a layer gives."""
        if self.source.value == FROM_FILE:
            return path_in(self.file, "a recipe file"), ""
        if self.source.value != FROM_LAYER:
            return Chain.of(self.parameters.value), ""
        if self.layer.value is None:
            raise InputError("There is no result layer. Run a method on one image first.")
        steps = chain_of(LayerLink.to(self.layer.value), self._viewer.layers, with_models=True)
        return steps.chain, steps.remarks

    @property
    def axes(self) -> str:
        """The axes that the chosen layer's image was given in place of those guessed, if any."""
        layer = self.layer.value if self.source.value == FROM_LAYER else None
        return "" if layer is None else layer.metadata[METADATA_KEY].get("chosen_axes", "")

    def _choose_selected_layer(self, *, newest: bool = False) -> None:
        self.layer.reset_choices()
        results, active = self.layer.choices, self._viewer.layers.selection.active
        if active in results or (newest and results):
            self.layer.value = active if active in results else results[-1]

    def _show_source(self) -> None:
        source = self.source.value
        if source in self._methods and source not in self._forms:
            form = self._forms[source] = ParameterForm(self._methods[source])
            self._basic.append(form.basic)
            self.advanced.append(form.advanced)
            warm_up.request([rehearsals.segmenting(form.value), rehearsals.MEASURING])
        for title, form in self._forms.items():
            form.basic.visible = form.advanced.visible = title == source
        self._basic.visible = self.advanced.visible = source in self._methods
        self._file_row.visible = source == FROM_FILE
        self._layer_row.visible = source == FROM_LAYER
        self.fit.reset_choices()
        if source not in self._methods:
            self.fit.value = next(iter(_AS_SAVED))


def typed_path(edit: Any) -> Path | None:
    """Return the path in a `FileEdit`, whose own value is the working folder when it is empty."""
    text = edit.line_edit.value.strip().strip('"')  # Windows quotes a copied path
    return Path(text).expanduser() if text else None


def path_in(edit: Any, what: str) -> Path:
    if (path := typed_path(edit)) is None:
        raise InputError(f"Choose {what}.")
    return path


def _has_recipe(layer: Layer) -> bool:
    return isinstance(layer, Labels) and is_result(layer)
