"""Generated images whose answer is known, for the samples, the tests and the benchmarks."""

from typing import Literal, NamedTuple

import numpy as np
import scipy
import skimage

from napari_fuzzyseg.arrays import Array, Mask


class Scene(NamedTuple):
    image: Array
    truth: Array


class CellScene(NamedTuple):
    """An image with its channels first, and its cells and nuclei, which share their numbers."""

    image: Array
    truth: Array
    nuclei: Array


def patches(n_classes: int = 4, *, color: bool = False, seed: int = 0) -> Scene:
    """Noisy Voronoi cells in evenly spaced greys or colours. Grey truth runs dark to bright."""
    rng = np.random.default_rng(seed)
    site_y, site_x = rng.uniform(0, 200, (4 * n_classes, 2)).T
    y, x = np.indices((200, 200))[..., None]
    index = np.argmin((y - site_y) ** 2 + (x - site_x) ** 2, axis=-1) % n_classes
    shades = np.linspace(30, 225, n_classes) + rng.uniform(-4, 4, n_classes)
    if color:
        shades = np.column_stack([rng.permutation(shades) for _ in "rgb"])
    return Scene(_photographed(shades[index], 7, rng), index.astype(np.uint8) + 1)


def blurred_tissues(seed: int = 0) -> Scene:
    """Four nested tissues, from 62% of the area down to 2.5%, with soft boundaries."""
    rng = np.random.default_rng(seed)
    terrain = _clouds((384, 384), 18, rng)
    index = sum(terrain >= np.quantile(terrain, share) for share in (0.62, 0.88, 0.975))
    sharp, noise = np.take([40.0, 110, 150, 195], index), np.take([14, 6, 6, 6], index)
    image = _photographed(scipy.ndimage.gaussian_filter(sharp, 1.5), noise, rng)
    return Scene(image, np.asarray(index, np.uint8) + 1)


def shaded_objects(seed: int = 0) -> Scene:
    """Twelve glossy balls (classes 2 to 4, by colour) on a table (1), partly in shadow."""
    rng = np.random.default_rng(seed)
    truth = np.ones((300, 400), np.uint8)
    diffuse, specular = np.ones(truth.shape), np.zeros(truth.shape)
    rows, columns = np.indices(truth.shape)
    for ball in range(12):
        radius = rng.uniform(30, 42)
        centre_y, centre_x = 100 * np.array(divmod(ball, 4)) + 50 + rng.uniform(-6, 6, 2)
        y, x = (rows - centre_y) / radius, (columns - centre_x) / radius
        on_ball = y**2 + x**2 < 1
        y, x = y[on_ball], x[on_ball]
        toward_light = np.maximum(0.82 * np.sqrt(np.abs(1 - y**2 - x**2)) - 0.4 * (y + x), 0)
        truth[on_ball] = ball % 3 + 2
        diffuse[on_ball] = 0.25 + 0.75 * toward_light
        specular[on_ball] = 130 * toward_light**40
    diffuse[_clouds(truth.shape, 30, rng) > 0.55] *= 0.4
    paint = np.array([[150, 150, 135], [205, 45, 40], [215, 125, 35], [60, 150, 70]])[truth - 1]
    lit = paint * np.atleast_3d(scipy.ndimage.gaussian_filter(diffuse, 1)) + np.atleast_3d(specular)
    return Scene(_photographed(lit, 3, rng), truth)


def on_cloth(cutout: Array, seed: int = 0) -> Scene:
    """Lay an RGB object that was cut out on black on dark cloth, in uneven light."""
    rng = np.random.default_rng(seed)
    is_object = scipy.ndimage.binary_fill_holes((cutout > 35).any(axis=-1))
    is_object = scipy.ndimage.binary_opening(is_object, iterations=2)
    colours = cutout.astype(float)
    colours[~is_object] = 38, 44, 60
    daylight = 0.25 + 0.95 * _clouds(is_object.shape, 45, rng)
    return Scene(_photographed(colours * np.atleast_3d(daylight), 1.5, rng), is_object)


def marbled_meat(seed: int = 0) -> Scene:
    """A drawn slice of red meat with streaks of fat (2), on cloth (1)."""
    rng = np.random.default_rng(seed)
    shape = (240, 400)
    y, x = np.indices(shape)
    outline = np.hypot((y - 120) / 80, (x - 200) / 150) + 0.35 * _clouds(shape, 20, rng) < 1.15
    fat = np.atleast_3d(np.exp(-(((_clouds(shape, 7, rng) - 0.5) / 0.025) ** 2)))
    meat = (1 - fat) * [175, 72, 74] + fat * [225, 180, 172]
    image, is_meat = on_cloth(meat * np.atleast_3d(outline), seed)
    return Scene(image, is_meat.astype(np.uint8) + 1)


def brain_phantom(seed: int = 0) -> Scene:
    """A 3D ball of fluid (1), folded grey (2) and white matter (3) under a bias field."""
    rng = np.random.default_rng(seed)
    shape = (48, 96, 80)
    z, y, x = _unit_grid(shape)
    radius = np.sqrt(z**2 + y**2 + x**2)
    depth = radius + 0.7 * (_clouds(shape, 2.5, rng) - 0.5)
    truth = np.take([1, 3, 2, 1], np.digitize(depth, [0.2, 0.68, 0.9])) * (radius < 0.97)
    clean = scipy.ndimage.gaussian_filter(np.take([40.0, 40, 96, 132], truth), 0.5)
    biased = with_bias_field(clean, truth > 0, strength=0.3)
    return Scene(_photographed(biased, 6, rng) * (truth > 0), truth.astype(np.uint8))


def touching_nuclei(seed: int = 0) -> Scene:
    """Sixty round nuclei, many of them touching, on an uneven background. Truth numbers them."""
    rng = np.random.default_rng(seed)
    shape = (320, 320)
    discs = np.empty((0, 3))
    while len(discs) < 60:
        disc = np.array([*rng.uniform(16, 304, 2), rng.uniform(10, 14)])
        if (np.hypot(*(discs[:, :2] - disc[:2]).T) > 0.85 * (discs[:, 2] + disc[2])).all():
            discs = np.vstack([discs, disc])
    y, x = np.indices(shape)[..., None]
    reach = np.hypot(y - discs[:, 0], x - discs[:, 1]) / discs[:, 2]
    owner, nearest = reach.argmin(axis=-1), reach.min(axis=-1)
    glow = rng.uniform(100, 170, len(discs))[owner] * (1 - 0.3 * nearest**2) * (nearest < 1)
    image = scipy.ndimage.gaussian_filter(glow, 1) + 15 + 40 * _clouds(shape, 60, rng)
    return Scene(_photographed(image, 5, rng), ((owner + 1) * (nearest < 1)).astype(np.uint8))


def ki67_slide(n_positive: int = 15, seed: int = 0) -> Scene:
    """Sixty nuclei in haematoxylin. Truth numbers them, and the first are brown with DAB."""
    rng, truth = np.random.default_rng(seed), touching_nuclei(seed).truth
    blue = np.append(0.06, rng.uniform(0.7, 1.1, 60))
    brown = np.append(0.02, np.where(np.arange(60) < n_positive, rng.uniform(0.7, 1.8, 60), 0))
    grain = 0.75 + 0.5 * _clouds(truth.shape, 1.5, rng)
    stains = [scipy.ndimage.gaussian_filter(amounts[truth] * grain, 1) for amounts in (blue, brown)]
    density = np.dstack(stains) @ [[0.65, 0.70, 0.29], [0.27, 0.57, 0.78]]
    return Scene(_photographed(240 * np.exp(-density), 3, rng), truth)


def dividing_cells(seed: int = 0) -> Scene:
    """Forty cells of two lobes each, some touching. Truth numbers them."""
    rng = np.random.default_rng(seed)
    shape, lobes = (320, 320), np.empty((0, 2))
    while len(lobes) < 80:
        angle = rng.uniform(0, np.pi)
        pair = rng.uniform(24, 296, 2) + np.outer((-8, 8), (np.sin(angle), np.cos(angle)))
        if (np.linalg.norm(lobes[:, None] - pair, axis=-1) > 19).all():
            lobes = np.vstack([lobes, pair])
    y, x = np.indices(shape)[..., None]
    reach = np.hypot(y - lobes[:, 0], x - lobes[:, 1]) / 10
    owner, nearest = reach.argmin(axis=-1) // 2, reach.min(axis=-1)
    glow = rng.uniform(110, 170, 40)[owner] * (1 - 0.5 * nearest**2) * (nearest < 1)
    image = scipy.ndimage.gaussian_filter(glow, 1) + 25
    return Scene(_photographed(image, 5, rng), ((owner + 1) * (nearest < 1)).astype(np.uint8))


def stained_cells(
    stain: Literal["cytoplasm", "membrane"] = "cytoplasm",
    seed: int = 0,
    *,
    shape: tuple[int, ...] = (320, 320),
    spacing: tuple[float, ...] | None = None,
    radius: float = 8,
    size: float = 2.4,
    crowding: float = 1.15,
    elongation: float = 1.5,
    off_centre: float = 0.3,
    variation: float = 2,
    interior: float = 0.3,
    seams: float = 0.2,
    dome: float = 0.2,
    gaps: float = 0.1,
    texture: float = 0.08,
    lighting: float = 0.2,
    blur: float = 1,
    noise: float = 0.06,
) -> CellScene:
    """Return crowded cells in two channels, the nuclei and a stain.

    A nucleus has `radius`, and a cell about `size` times that. From a `crowding` of 2 they are a
    sheet. The brightest is `variation` times the dimmest. `interior` is the level of the nucleus in
    a cytoplasm stain, and of the cytoplasm in a membrane stain. `seams` and `dome` darken the
    contacts and the periphery, and `gaps` is the missing share of the membranes. A cell whose
    nucleus is out of sight is shown, but is not in the truth.
    """
    rng, steps = np.random.default_rng(seed), np.array(spacing or (1,) * len(shape))

    def clouds(width: float) -> Array:
        relief = scipy.ndimage.gaussian_filter(rng.standard_normal(shape), width / steps)
        return (relief - relief.mean()) / relief.std()

    places = np.moveaxis(np.indices(shape), 0, -1) * steps
    warped = places + 0.08 * size * radius * np.stack([clouds(1.5 * radius) for _ in shape], -1)
    cells, nuclei, depth = _cell_layout(
        warped, rng, radius, size * radius, crowding, elongation, off_centre
    )
    rims = skimage.segmentation.find_boundaries(cells, mode="thick")
    to_rim = scipy.ndimage.distance_transform_edt(~rims, steps)
    nuclei *= to_rim > 0.1 * radius
    line = np.exp(-0.5 * (to_rim / (0.1 * radius)) ** 2)
    gains = variation ** rng.uniform(-0.5, 0.5, cells.max() + 1)[cells] * (cells > 0)
    grain = 1 + texture * clouds(0.2 * radius)
    if stain == "cytoplasm":
        signal = gains * grain * (1 - dome * depth.clip(0, 1) ** 2) * (1 - seams * line)
        signal[nuclei > 0] *= interior
    else:
        holes = clouds(0.5 * radius)
        lines = scipy.ndimage.maximum_filter(gains, 3) * line * (holes >= np.quantile(holes, gaps))
        signal = grain * (lines + interior * gains * (nuclei == 0))
    ramp = np.linspace(1 - lighting, 1 + lighting, shape[-1])
    planes = [
        scipy.ndimage.gaussian_filter(each, blur / steps) for each in (1.0 * (nuclei > 0), signal)
    ]
    lit = (np.array(planes) + 0.15) * ramp
    image = 1000 * (lit + noise * np.sqrt(0.5 + lit / 2) * rng.standard_normal(lit.shape)) + 300
    numbers = np.unique(nuclei)
    renumbered = np.zeros(cells.max() + 1, np.uint16)
    renumbered[numbers] = np.arange(len(numbers))
    return CellScene(image.clip(0).astype(np.uint16), renumbered[cells], renumbered[nuclei])


def cells_with_foci(seed: int = 0) -> tuple[CellScene, Array]:
    """Return cells in the channels DNA, cytoplasm and foci, and each one's 0 to 20 foci."""
    rng = np.random.default_rng(seed)
    scene = stained_cells(seed=seed, shape=(512, 512), radius=20, size=1.9, crowding=1.05)
    spots, counts = np.zeros(scene.truth.shape), np.zeros(scene.truth.max(), int)
    cores = scene.nuclei * (scipy.ndimage.distance_transform_edt(scene.nuclei) > 3)
    for index in range(len(counts)):
        free, wanted = np.argwhere(cores == index + 1), rng.integers(-3, 21)
        while counts[index] < wanted and len(free):
            spot = free[rng.integers(len(free))]
            spots[tuple(spot)], counts[index] = rng.uniform(5000, 8000), counts[index] + 1
            free = free[np.hypot(*(free - spot).T) >= 6]
    glow = scipy.ndimage.gaussian_filter(spots, 1.2) + scipy.ndimage.gaussian_filter(
        100.0 * (scene.nuclei > 0), 1
    )
    foci = (glow + rng.normal(400, 40, glow.shape)).astype(np.uint16)
    return scene._replace(image=np.stack([*scene.image, foci])), counts


def _cell_layout(
    places: Array,
    rng: np.random.Generator,
    radius: float,
    cell_radius: float,
    crowding: float,
    elongation: float,
    off_centre: float,
) -> tuple[Array, Array, Array]:
    """Return ellipses that share out their overlaps, their nuclei, and how far out a pixel lies."""
    ndim, far = places.shape[-1], places.max(axis=tuple(range(places.ndim - 1))) + cell_radius
    sites = np.empty((0, ndim))
    for site in rng.uniform(-cell_radius, far, (int(np.prod(far / cell_radius + 1)), ndim)):
        if (np.linalg.norm(sites - site, axis=1) > 1.6 * cell_radius).all():
            sites = np.vstack([sites, site])
    axes = np.linalg.qr(rng.standard_normal((len(sites), ndim, ndim))).Q
    stretches = np.ones(sites.shape)
    stretches[:, :2] = rng.uniform(1, elongation, (len(sites), 1)) ** [0.5, -0.5]
    sizes = rng.uniform(0.85, 1.15, (len(sites), 1))
    cells, depth = np.zeros(places.shape[:-1], int), np.full(places.shape[:-1], np.inf)
    for nearby in np.moveaxis(
        scipy.spatial.KDTree(sites).query(places, range(1, 5))[1] % len(sites), -1, 0
    ):
        offsets = np.einsum("...ij,...j", axes[nearby], places - sites[nearby])
        own = np.linalg.norm(offsets / (stretches * sizes)[nearby], axis=-1) / cell_radius
        cells, depth = np.where(own < depth, nearby, cells), np.minimum(own, depth)
    shifts = rng.uniform(-1, 1, sites.shape) * off_centre * (cell_radius - radius)
    offsets = np.einsum("...ij,...j", axes[cells], places - (sites + shifts)[cells])
    in_nucleus = np.linalg.norm(offsets / (np.sqrt(stretches) * sizes)[cells], axis=-1) < radius
    cells = (cells + 1) * (depth < crowding)
    return cells, cells * in_nucleus, depth / min(crowding, 1.3)


def textured_tissue(seed: int = 0) -> Scene:
    """Return smooth, grainy and fibrous patches that all have the same mean grey."""
    rng, shape = np.random.default_rng(seed), (384, 384)
    truth = np.argmax([_clouds(shape, 36, rng) for _ in range(3)], axis=0)
    rows, columns = np.indices(shape)
    fibres = np.sin((rows + columns) / 2.2 + 14 * _clouds(shape, 18, rng))
    textures = [0 * fibres, 200 * (_clouds(shape, 1, rng) - 0.5), 35 * fibres]
    image = _photographed(128 + np.choose(truth, textures), 5, rng)
    return Scene(image, (truth + 1).astype(np.uint8))


def lookalike_organs(seed: int = 0) -> Scene:
    """Return a volume with three organs of one density. In the truth, one is 1 and all else 2."""
    rng, shape = np.random.default_rng(seed), (40, 128, 128)
    z, y, x = _unit_grid(shape)
    ripple = 0.4 * (_clouds(shape, 7, rng) - 0.5)

    def organ(row: float, column: float, height: float, width: float) -> Mask:
        return (z / 0.8) ** 2 + ((y - row) / height) ** 2 + ((x - column) / width) ** 2 < 1 + ripple

    wanted = organ(-0.05, -0.36, 0.52, 0.4)
    organs = wanted | organ(-0.3, 0.4, 0.24, 0.28) | organ(0.33, 0.36, 0.26, 0.24)
    ideal = np.select([organs, np.hypot(y / 0.85, x / 0.95) < 1], [150, 100], 15)
    image = _photographed(scipy.ndimage.gaussian_filter(ideal, 0.8), 10, rng)
    return Scene(image, np.where(wanted, 1, 2).astype(np.uint8))


def with_impulses(image: Array, share: float, seed: int = 0) -> Array:
    """Return an 8-bit image with a share of its values turned black or white, half each."""
    chance = np.random.default_rng(seed).random(image.shape)
    noisy = image.copy()
    noisy[chance < share] = 255
    noisy[chance < share / 2] = 0
    return noisy


def with_bias_field(volume: Array, mask: Mask, strength: float = 0.2) -> Array:
    """Return a volume times a smooth field that runs from 1 - strength to 1 + strength."""
    z, y, x = _unit_grid(volume.shape)
    field = x * (0.6 + 0.3 * y) + y**2 / 2 - 0.4 * z
    ramp = (field - field[mask].min()) / np.ptp(field[mask])
    return (volume * (1 + strength * (2 * ramp - 1))).astype(np.float32)


def dabs(truth: Array, seed: int = 0, *, per_class: int = 6, radius: int = 2) -> Array:
    """Return generated scribbles: a few dabs of a brush well inside each non-zero class."""
    rng = np.random.default_rng(seed)
    scribbles = np.zeros(truth.shape, np.uint8)
    for number in np.setdiff1d(truth, [0]):
        region = truth == number
        places = np.flatnonzero(scipy.ndimage.binary_erosion(region, iterations=radius))
        touched = np.zeros(truth.size, bool)
        touched[rng.choice(places if places.size else np.flatnonzero(region), per_class)] = True
        brushed = scipy.ndimage.binary_dilation(touched.reshape(truth.shape), iterations=radius)
        scribbles[brushed & region] = number
    return scribbles


def outlines(truth: Array, seed: int = 0, *, count: int = 3) -> Array:
    """Return generated examples: a few of the true objects, clear of the border if any are."""
    inner = truth[(slice(1, -1),) * truth.ndim]
    totals = np.bincount(truth.ravel())
    whole = np.flatnonzero(np.bincount(inner.ravel(), minlength=len(totals)) == totals)
    choices = np.intersect1d(whole, truth[truth > 0])
    choices = choices if choices.size else np.unique(truth[truth > 0])
    chosen = np.random.default_rng(seed).permutation(choices)[:count]
    return truth * np.isin(truth, chosen)


def _unit_grid(shape: tuple[int, ...]) -> tuple[Array, ...]:
    return np.ix_(*(np.linspace(-1, 1, n) for n in shape))


def _clouds(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> Array:
    """Return smooth random relief from 0 to 1."""
    relief = scipy.ndimage.gaussian_filter(rng.standard_normal(shape), size)
    relief -= relief.min()
    return relief / relief.max()


def _photographed(ideal: Array, noise: float | Array, rng: np.random.Generator) -> Array:
    noisy = ideal + noise * rng.standard_normal(ideal.shape)
    return np.rint(np.clip(noisy, 0, 255)).astype(np.uint8)
