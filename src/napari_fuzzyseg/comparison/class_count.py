"""The number of classes that the methods of a comparison share."""

from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import values_in
from napari_fuzzyseg.comparison.truth import Truth
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.sample import draw_sample
from napari_fuzzyseg.methods.clustering.validity import choose_class_count, denoised_features


def shared_class_count(loaded: LoadedImage, truth: Truth | None) -> int:
    """Return the number of classes in the truth, else in the scribbles, else in the image."""
    painted = 0 if loaded.scribbles is None else len(values_in(loaded.scribbles))
    if truth is not None:
        return max(truth.n_classes, painted, 2)
    if painted > 1:
        return painted
    frames = loaded.filled_frames
    encoder = Encoder.fit(frames, draw_sample(frames, seed=0), "auto")
    return choose_class_count(denoised_features(frames, encoder, seed=0), seed=0)[0]
