"""What each channel shows around the seeds, and which of them shows the cells."""

from collections.abc import Sequence
from dataclasses import dataclass

from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.stains import STAINS
from napari_fuzzyseg.methods.parameters import AUTO
from napari_fuzzyseg.methods.watershed.cells.rays import Profile
from napari_fuzzyseg.methods.watershed.cells.stain import StainKind
from napari_fuzzyseg.methods.watershed.examples.planes import ALL_CHANNELS, MOST_TEXTURED
from napari_fuzzyseg.methods.watershed.objects.channel import Channel, candidate_channels
from napari_fuzzyseg.methods.watershed.objects.noise import Noise
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_VISIBLE = 4.5  # standard deviations of a step; noise alone reaches about 3
_NUCLEAR = 3.0  # times the contrast around the seeds
_ALSO_NUCLEAR = 6.0  # for a further channel, which may be a stain of whole cells with bright nuclei
_LOPSIDED = 1.5  # the ratio of bright to dark lines, or the reverse, that makes a membrane
_LINE = 0.3  # of the steepest step
_SKIRTED = 0.5  # likewise, for nuclei
_TAIL = 2.5  # sigmas
_NUCLEUS = 0.8  # radii beyond its seed, within which a dark patch is only the nucleus
_FALL = 0.2  # of the nuclei's contrast
_DARK = 3.0  # the ratio of the rise to the fall around dark cells


@dataclass(frozen=True, eq=False)
class View:
    """A channel in the windows of a survey."""

    channel: Channel
    pictures: list[Picture]
    profile: Profile
    noise: Noise
    least_noise: float
    profile_noise: float

    @property
    def clarity(self) -> float:
        """How far what surrounds the seeds stands out from the noise."""
        contrast = max(self.profile.step, -self.profile.nucleus)
        return contrast / max(self.profile_noise, self.least_noise)

    @property
    def is_visible(self) -> bool:
        return self.clarity > _VISIBLE

    @property
    def nuclearity(self) -> float:
        """How far the seeds are brighter than their rings, over the contrast beyond them."""
        profile = self.profile
        contrast = max(profile.fall, profile.rise, profile.ridge, profile.valley, self.least_noise)
        return profile.nucleus / contrast

    @property
    def kind(self) -> StainKind:
        """Dark lines are seams between bright cells, unless the channel is an absorbing stain."""
        lines = self.profile.ridge, self.profile.valley
        own, other = lines[::-1] if self._is_absorbing else lines
        is_outlined = own > max(_LOPSIDED * other, _LINE * self.profile.step)
        return "membrane" if is_outlined else "cytoplasm"

    def skirt(self, radius: float, sigma: float) -> float:
        """Return how many pixels beyond the seeds dark or bright nuclei show, once smoothed."""
        if self.has_dark_nuclei:
            return self.profile.skirt * radius
        return _TAIL * sigma if self.profile.nucleus > self._marked else 0

    @property
    def falls_off(self) -> bool:
        """Whether the brightness falls just beyond the seeds, by more than a nucleus's blur."""
        profile = self.profile
        return profile.extent < _NUCLEUS and profile.fall > _FALL * abs(profile.nucleus)

    @property
    def has_dark_nuclei(self) -> bool:
        return self.profile.hollow > self._marked

    def is_dark(self, kind: StainKind) -> bool:
        """Tell whether the stain is darker than what lies around it."""
        if self._is_absorbing:
            return True
        if kind == "membrane":
            return self.profile.valley > _LOPSIDED * self.profile.ridge
        is_sunken = self.profile.rise > _DARK * self.profile.fall and self.profile.prominence > 0
        return is_sunken and self.profile.extent > _NUCLEUS and self.kind == "cytoplasm"

    @property
    def _marked(self) -> float:
        """The least contrast of nuclei whose edge would pass for a wall."""
        return max(_VISIBLE * self.profile_noise, _SKIRTED * self.profile.step)

    @property
    def _is_absorbing(self) -> bool:
        return self.channel.encoder.color_space == "stains"


def showing_cells(views: Sequence[View], *, is_asked: bool) -> list[View]:
    """Return those that show more than nuclei and noise, the likeliest first.

    A channel that `is_asked` for among several is given the benefit of the doubt.
    """
    if is_asked:
        return [view for view in views if view.nuclearity < _ALSO_NUCLEAR]
    if len(views) == 1:
        return [view for view in views if view.is_visible and abs(view.nuclearity) < _NUCLEAR]
    nuclear = _nuclear(views)
    others = [
        v for v in views if v is not nuclear and v.is_visible and v.nuclearity < _ALSO_NUCLEAR
    ]
    return sorted(others, key=lambda view: (view.nuclearity > 1, -view.clarity))


def _nuclear(views: Sequence[View]) -> View | None:
    """Return the channel of the nuclei, which may be dark, or larger than the seeds."""
    brightest = max(views, key=lambda view: view.nuclearity)
    if brightest.nuclearity > _NUCLEAR:
        return brightest
    prominent = [view for view in views if view.is_visible and view.profile.prominence > 0]
    if sum(view.is_visible for view in views) < 2:
        return None
    return min(prominent, key=lambda v: v.profile.extent * (abs(v.nuclearity) < 1), default=None)


def cell_channels(frames: Sequence[Frame], asked: int | str) -> list[Channel]:
    """Return the channel that was asked for, or those that may show the cells."""
    channels = candidate_channels(frames, asked)
    if asked != AUTO or not frames[0].rgb:
        return channels
    counterstains = {STAINS[0]: STAINS[1], "red": STAINS[2]}  # by what shows a slide's nuclei
    if stain := counterstains.get(str(channels[0].name)):
        return candidate_channels(frames, stain)
    return channels[1:] or channels


def joined(channels: Sequence[Channel]) -> tuple[int | str, Encoder]:
    """Return what to call the first few of these channels, and their encoder."""
    first, *others = channels[:MOST_TEXTURED]
    if not others:
        return first.name, first.encoder
    rows = tuple(row for channel in (first, *others) for row in channel.encoder.projection or ())
    return ALL_CHANNELS, first.encoder.replace(projection=rows)
