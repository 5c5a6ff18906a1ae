"""Looks around a sample of the seeds, and measures the stain there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import scipy

from napari_fuzzyseg.image.examples import covering_windows
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.methods.watershed.cells.ground import Ground, Lowland
from napari_fuzzyseg.methods.watershed.cells.rays import Profile, Rays, highest, typical
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds, plane_axes
from napari_fuzzyseg.methods.watershed.cells.stain import Stain, StainKind
from napari_fuzzyseg.methods.watershed.cells.views import View
from napari_fuzzyseg.methods.watershed.objects.channel import Channel
from napari_fuzzyseg.methods.watershed.objects.noise import Noise
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_SIDES = {2: 26, 3: 12}  # radii, of a window, by the number of dimensions
_MOST_WINDOWS = 6
_ENOUGH_SEEDS = 30
_FINEST = 0.11  # radii, of the smoothing
_COARSER = (1, 1.6, 2.5)
_GLIMPSES = (0.135, 0.27)  # radii, of the smoothing of profiles; the second is for a noisy channel
_LEAST_GLIMPSED = 8.0  # pixels of that radius
_LEAST_NOISE = 1e-3  # of the channel's range
_CLEAR = 14.0  # a typical wall's response over that of the texture
_ROUGHNESS, _NEAR = 0.4, (0.3, 1.0)  # radii, over which and where roughness is measured
_FARTHEST = 0.8  # the quantile of the distance from the seeds
_SMOOTHER = 0.36  # the roughness there, as a share of that near them
_WALLED = {"cytoplasm": 0.75, "membrane": 0.5}  # the quantile of the rays that has a typical wall
_AS_GOOD = 0.85
_SMOOTHEST = 0.035  # the least texture, as a share of a typical wall
_FAINT_MEMBRANE = 0.45  # likewise; one so bright is sure, whatever the texture
_FILLED = 0.15  # likewise, for the inside of dim cells
# The texture is measured on this share of the way to the wall, as this quantile of the response.
# So many times the texture is a sure wall.
_TEXTURE = {"cytoplasm": (1.0, 0.4, 4.0), "membrane": (0.6, 0.75, 3.0)}


@dataclass(frozen=True, eq=False)
class Survey:
    """Windows around seeds, with their seeds and rays."""

    windows: list[Frame]
    seeds: list[Seeds]
    rays: list[Rays]
    radius: float

    @classmethod
    def of(cls, frames: Sequence[Frame], seeds: Sequence[Seeds], radius: float) -> Self:
        windows = _windows(frames, seeds, radius)
        own = list(map(Seeds.of, windows))
        rays = [
            Rays.of(each, Picture.blank(window), plane_axes(window), radius)
            for window, each in zip(windows, own, strict=True)
        ]
        return cls(windows, own, rays, radius)

    @property
    def sigma(self) -> float:
        return max(_FINEST * self.radius, 0.8)

    def look_at(self, channel: Channel) -> View:
        pictures = [Picture.of(window, channel.encoder) for window in self.windows]
        noise = Noise.of(pictures, 0)
        least = max(_LEAST_NOISE * float(np.ptp(channel.values)), 1e-9)
        for sigma in np.multiply(_GLIMPSES, max(self.radius, _LEAST_GLIMPSED)).tolist():
            profile = Profile.of(self.rays, [picture.blurred(sigma) for picture in pictures])
            view = View(channel, pictures, profile, noise, least, noise.after(pictures[0], sigma))
            if view.is_visible:
                break
        return view

    def measure(self, view: View, asked: StainKind | Literal["auto"]) -> Stain:
        """Smooth as little as lets the walls stand out, and find the level of the background."""
        kind = view.kind if asked == "auto" else asked
        trials = []
        for factor in _COARSER:
            stain = Stain(kind=kind, dark=view.is_dark(kind), sigma=factor * self.sigma)
            trials.append(self._with_wall(stain, view))
            if trials[-1][0] >= _CLEAR:
                break
        best = max(clarity for clarity, _ in trials)
        stain = next(stain for clarity, stain in trials if clarity >= _AS_GOOD * best)
        if kind == "cytoplasm" and not stain.dark:
            stain = stain.replace(skirt=view.skirt(self.radius, stain.sigma))
        ground = self._ground(stain, view)
        if ground and ground.is_sheet and kind == "cytoplasm" and view.falls_off:
            thin = stain.replace(skirt=0, is_thin=True)
            beyond = self._ground(thin, view)
            if beyond and not beyond.is_sheet and beyond.height > view.profile.step:
                return thin.replace(ground=beyond)
        return stain.replace(ground=ground)

    def is_label_free(self, stain: Stain, view: View) -> bool:
        """Tell whether what seems a sheet is rough around the seeds, and smooth far from them."""
        if stain.kind != "cytoplasm" or not (stain.ground and stain.ground.is_sheet):
            return False
        if view.has_dark_nuclei:  # which only a stain makes, and whose edges are rough
            return False
        near, far = [], []
        for picture, seeds in zip(view.pictures, self.seeds, strict=True):
            grid, smooth = stain.smoothed(picture, self.radius)
            seeds = seeds.on_grid(grid)
            rough = smooth.showing(stain.response(smooth)).blurred(_ROUGHNESS * self.radius)
            distance = (
                scipy.ndimage.distance_transform_edt(~seeds.inside, smooth.spacing) / self.radius
            )
            distance *= True if smooth.valid is None else smooth.valid
            near.append(rough[(distance > _NEAR[0]) & (distance < _NEAR[1])])
            far.append(rough[distance >= np.quantile(distance, _FARTHEST)])
        return typical(np.concatenate(far)) < _SMOOTHER * typical(np.concatenate(near))

    def _with_wall(self, stain: Stain, view: View) -> tuple[float, Stain]:
        """Measure the response to walls and to texture. Return their ratio too."""
        peaks, textures = [], []
        inner, quantile, sure = _TEXTURE[stain.kind]
        for picture, rays in zip(view.pictures, self.rays, strict=True):
            grid, smooth = stain.smoothed(picture, self.radius)
            response = grid.enlarge(stain.response(smooth))
            peaks.append(highest(rays.along(response)).ravel())
            near = rays.along(response, inner * view.profile.extent)
            textures += [near.ravel(), rays.within(response).ravel()]
        peak = max(typical(np.concatenate(peaks), _WALLED[stain.kind]), view.least_noise)
        texture = max(typical(np.concatenate(textures), quantile), _SMOOTHEST * peak)
        wall = sure * texture
        if stain.kind == "membrane":
            wall = min(wall, _FAINT_MEMBRANE * peak)
        return peak / texture, stain.replace(wall=max(wall, 1e-9))

    def _ground(self, stain: Stain, view: View) -> Ground | None:
        lowlands = []
        for picture, seeds in zip(view.pictures, self.seeds, strict=True):
            grid, smooth = stain.smoothed(picture, self.radius)
            seeds = seeds.on_grid(grid)
            filled, levels = stain.without_nuclei(smooth, seeds, self.radius)
            lowlands.append(Lowland.of(filled, seeds, levels, self.radius))
        noise = max(view.noise.after(view.pictures[0], stain.sigma), view.least_noise)
        ground = Ground.fit(lowlands, noise, view.profile.texture)
        if stain.kind == "cytoplasm":
            return ground
        dim = typical(np.concatenate([each.levels for each in lowlands]), 0.1) - ground.floor
        return ground if dim > max(5 * noise, _FILLED * view.profile.ridge) else None


def _windows(frames: Sequence[Frame], seeds: Sequence[Seeds], radius: float) -> list[Frame]:
    """Return a few windows from all over the frames. A small frame is taken whole."""
    places = [(n, centre) for n, own in enumerate(seeds) for centre in own.pixels[0].T[::16]]
    picks = np.linspace(0, len(places), 2 * _MOST_WINDOWS + 1)[1::2].astype(int)
    windows: list[Frame] = []
    taken: dict[int, list[tuple[slice, ...]]] = {}
    n_seeds = 0
    for index, centre in (places[pick] for pick in picks[[2, 4, 0, 5, 1, 3]]):
        frame, box = frames[index], tuple(slice(at, at + 1) for at in centre.tolist())
        sides = [n + 1 for n in window_radii(frame.spacing, _SIDES[len(box)] * radius)]
        if frame.size <= 3 * math.prod(sides):
            sides = list(frame.shape)
        earlier = taken.setdefault(index, [])
        for window in covering_windows([box], sides, frame.shape, earlier):
            earlier.append(window)
            windows.append(frame.crop(window))
            n_seeds += len(np.unique(seeds[index].labels[window])) - 1
        if n_seeds >= _ENOUGH_SEEDS:
            break
    return windows
