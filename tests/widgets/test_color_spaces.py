import numpy as np
from skimage.color import rgb2lab

from napari_fuzzyseg import scenes
from napari_fuzzyseg.widgets.color_spaces import ColorSpacesWidget
from tests.pictures import colour


def test_scribbles_decide_the_best_component(viewer, dock, run):
    image, truth = scenes.shaded_objects()
    viewer.add_image(image)
    scribbles = viewer.add_labels(scenes.dabs(truth))
    widget = dock(ColorSpacesWidget)
    widget.inputs.scribbles.value = scribbles
    run(widget)
    scores = widget.table.frame.set_index(["space", "component"]).separation
    assert scores["hsv", "H"] > 0.8 > 0.4 > scores["hsv", "V"]
    assert widget.space.value == scores.index[0][0]
    assert len(widget.figure.canvas.figure.axes) == 6


def test_components_become_layers_on_the_image(viewer, dock, run, wait):
    image = colour()
    image[0, 0] = 255
    viewer.add_image(image, name="cells", scale=(2, 3))
    widget = dock(ColorSpacesWidget)
    run(widget)
    widget.space.value = "lab"
    widget.add_layers()
    wait(widget.runner)
    layer = viewer.layers["cells lab a"]
    np.testing.assert_allclose(100 * layer.data, rgb2lab(image)[..., 1], atol=0.01)
    assert tuple(layer.scale) == (2, 3)
