"""Goes through the steps of a loaded recipe, and chooses the layers that each takes."""

from collections.abc import Callable, Sequence

from napari.layers import Labels, Layer

from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.channels import best_match
from napari_fuzzyseg.steps.step import Step
from napari_fuzzyseg.widgets.inputs.picker import InputPicker
from napari_fuzzyseg.widgets.layers.lineage import lineage_of
from napari_fuzzyseg.widgets.layers.results_metadata import is_original
from napari_fuzzyseg.widgets.parts.controls import Choice, Form


class StepChoice(Form):
    """Shows only for several steps. It stays on its dock's step, as others may open elsewhere."""

    def __init__(self, open_step: Callable[[Chain, Step], object]) -> None:
        self._open_step, self._shown = open_step, ""
        self._chain: Chain | None = None
        self.choice = Choice(
            choices=lambda _: self._chain.names if self._chain else [],
            label="Step",
            tooltip="The steps of the loaded recipe. Run one, then choose the next.",
        )
        super().__init__([self.choice], visible=False)
        self.choice.changed.connect(self._on_chosen)

    def offer(self, chain: Chain, shown: Step) -> str:
        """List a recipe's steps, and return where the shown one stands among them."""
        self._chain, self._shown, self.visible = chain, shown.name, len(chain) > 1
        with self.choice.changed.blocked():
            self.choice.native.clear()
            self.choice.reset_choices()
            self.choice.value = shown.name
        place = f"Step {chain.names.index(shown.name) + 1} of {len(chain)} is {shown.name}."
        then = "Press Run." if shown is chain.last else "Press Run, then choose the next step."
        return f"{place} {then}" if len(chain) > 1 else ""

    def _on_chosen(self, name: str) -> None:
        if self._chain is not None:
            with self.choice.changed.blocked():
                self.choice.value = self._shown
            self._open_step(self._chain, self._chain.named(name))


def results_used_by(chain: Chain, step: Step, layers: Sequence[Layer]) -> dict[str, Layer | None]:
    """Return the layer of each earlier step that a step takes, or None if it is yet to be made."""
    used = {link.step for link in chain.sources(step).links}
    return {each.name: _result_of(each, layers) for each in chain if each.name in used}


def choose_inputs(inputs: InputPicker, chain: Chain, step: Step, layers: Sequence[Layer]) -> str:
    """Choose the layers of a step's channels and links. Return what is left to the user."""
    sources, results = chain.sources(step), results_used_by(chain, step, layers)
    inputs.reset_choices()
    found = [_channel(name, layers) for name in step.channels]
    if found and all(found):
        inputs.image.value = found[0]
        inputs.channels.value = [layer for layer in found[1:] if layer in inputs.channels.choices]
    inputs.mask.value = None if len(chain) > 1 else inputs.mask.value
    for link, choice, number in (
        (sources.input, inputs.image, inputs.only_label),
        (sources.mask, inputs.mask, inputs.mask_class),
        (sources.seeds, inputs.seeds, None),
    ):
        if link and (layer := results[link.step]) is not None and layer in choice.choices:
            choice.value = layer
            if number is not None:
                number.value = link.class_number or 0
    inputs.keep_seeds()
    left = [f"Run the step {name} first." for name, layer in results.items() if layer is None]
    if not all(found):
        left.append(f"It looks at the channels {', '.join(map(str, step.channels))}: choose them.")
    if step.parents or step.classify:
        left.append("Its parents and classes apply in Batch. Here, use Measure and Classify.")
    return " ".join(left)


def _channel(wanted: str | int, layers: Sequence[Layer]) -> Layer | None:
    """The layer A02_dna stands for dna, and for A01_dna too."""
    images = list(filter(is_original, layers))
    if isinstance(wanted, int):
        return None
    for name in (wanted, wanted.replace("-", "_").rpartition("_")[2]):
        if alike := [layer for layer in images if best_match(layer.name, [name]) is not None]:
            return alike[-1]
    return None


def _result_of(step: Step, layers: Sequence[Layer]) -> Layer | None:
    """Return the labels of a step's name, or else the topmost that its method and inputs made."""
    labels = [layer for layer in layers if isinstance(layer, Labels)]
    images = [layer.unique_id for name in step.channels if (layer := _channel(name, layers))]
    roles = set(step.links) - {"parents"}
    made = [
        layer
        for layer in labels
        if (lineage := lineage_of(layer))
        and lineage.recipe.method == step.recipe.method
        and set(lineage.inputs.links) == roles
        and images in ([], [image.layer_id for image in lineage.inputs.images])
    ]
    return [None, *made, *(layer for layer in labels if layer.name == step.name)][-1]
