"""Small made-up scans, and a slow, plain painter to compare the kernels with."""

from dataclasses import replace

import numpy as np
import splatlod
from splatlod import Camera, Options, Placement, Splats
from splatlod.splats import SH_DC

EXACT = Options(exact=True)


def make(positions, scales=0.1, colours=0.5, opacities=0.9, rotations=(1, 0, 0, 0), **notes):
    positions = np.reshape(positions, (-1, 3))

    def column(values, *shape):
        return np.broadcast_to(values, (len(positions), *shape)).astype(np.float32)

    sh = (column(colours, 3)[:, None] - 0.5) / SH_DC
    return Splats(column(positions, 3), column(scales, 3), column(rotations, 4), column(opacities), sh, **notes)


def cloud(seed, count=600, degree=0, size=0.05):
    """Splats of every shape, a few of them large, in a cube about the origin."""
    random = np.random.default_rng(seed)
    rotations = random.normal(size=(count, 4))
    splats = make(
        random.uniform(-1, 1, (count, 3)),
        size * np.exp(random.normal(0, 0.9, (count, 3))),
        random.uniform(-0.1, 1.1, (count, 3)),
        random.uniform(0, 1.2, count).clip(0, 1),
        rotations / np.linalg.norm(rotations, axis=1, keepdims=True),
    )
    bands = random.normal(0, 0.25, (count, (degree + 1) ** 2 - 1, 3)).astype(np.float32)
    return replace(splats, sh=np.concatenate([splats.sh, bands], axis=1))


def wall(side=96, z=0.0, colours=0.8, opacities=1.0, overlap=0.75):
    """A square grid of flat splats from -1 to 1 that faces `front`."""
    x, y = np.meshgrid(*2 * [np.linspace(-1, 1, side)])
    deviation = overlap * 2 / side
    return make(np.dstack([x, y, np.full_like(x, z)]), (deviation, deviation, 1e-4), colours, opacities)


def shell(radius, colours):
    """An opaque sphere about the origin. `colours` may be a function of the directions."""
    points = np.random.default_rng(0).normal(size=(6000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return make(radius * points, 0.056 * radius, colours(points) if callable(colours) else colours)


def joined(*parts):
    names = "positions", "scales", "rotations", "opacities", "sh"
    return Splats(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def front(size=(64, 64), distance=3.0, **lens):
    return Camera.look_at((0, 0, -distance), (0, 0, 0), (0, -1, 0), size=size, **lens)


def oblique(size=(150, 90), **lens):
    return Camera.look_at((1.9, -1.1, -2.6), (0.1, 0, 0), (0.1, -1, 0), size=size, **lens)


def levels_apart(a, b):
    return 255 * np.abs(a - b)


def draw(placed, camera, options=EXACT, **arrays):
    """`placed` is splats, or pairs of splats and a matrix."""
    return splatlod.render([Placement(splatlod.build(s), m) for s, m in _pairs(placed)], camera, options, **arrays)


def _pairs(placed):
    return [(placed, np.eye(4))] if isinstance(placed, Splats) else placed


def _basis(directions, count):
    """Real spherical harmonics with the Condon-Shortley sign, from the derivatives of Legendre's polynomials."""
    x, y, z = directions.T
    functions = []
    for band in range(round(count**0.5)):
        for m in range(-band, band + 1):
            ratio = 1 / np.prod(np.arange(band - abs(m) + 1, band + abs(m) + 1), dtype=float)
            polar = (-1) ** m * np.polynomial.Legendre.basis(band).deriv(abs(m))(z)
            around = (x + 1j * y) ** abs(m)
            norm = np.sqrt((2 * band + 1) / (4 * np.pi) * ratio * (2 if m else 1))
            functions.append(norm * polar * (around.imag if m < 0 else around.real))
    return np.transpose(functions)


def _axes(splats):
    w, v = splats.rotations[:, :1, None].astype(float), splats.rotations[:, None, 1:].astype(float)
    rows = np.eye(3) * splats.scales[:, :, None]
    return (rows + 2 * np.cross(v, np.cross(v, rows) + w * rows)).transpose(0, 2, 1)


def _sprites(splats, matrix, camera, rule):
    to_camera = camera.view @ matrix
    centres = splats.positions @ to_camera[:3, :3].T + to_camera[:3, 3]
    rays = np.tile([0.0, 0, 1], (len(splats), 1)) if camera.orthographic else centres
    rays = rays @ np.linalg.pinv(to_camera[:3, :3]).T
    basis = _basis(rays / np.linalg.norm(rays, axis=1, keepdims=True), splats.sh.shape[1])
    colours = np.maximum(0.5 + (basis[..., None] * splats.sh).sum(axis=1), 0)
    half, focal = np.array(camera.size) / 2, np.array(camera.focal)
    for centre, axes, colour, opacity in zip(centres, _axes(splats), colours, splats.opacities, strict=True):
        w = 1 if camera.orthographic else centre[2]
        pixel = focal * centre[:2] / w + camera.centre
        if not camera.near < centre[2] <= camera.far or (rule == "threejs" and (abs(pixel - half) > 1.4 * half).any()):
            continue
        followed = pixel if rule == "threejs" else np.clip(pixel, -0.3 * half, 2.3 * half)
        jacobian = np.column_stack([np.diag(focal), (camera.centre - followed) * (not camera.orthographic)]) / w
        on_screen = jacobian @ to_camera[:3, :3] @ axes
        sharp = on_screen @ on_screen.T
        covariance = sharp + 0.3 * np.eye(2)
        kept = 1 if rule == "classic" else np.sqrt(max(np.linalg.det(sharp), 0) / np.linalg.det(covariance))
        yield centre[2], pixel, covariance, colour, opacity * kept


def paint(placed, camera, rule="classic", limit=np.inf, drawn=None):
    """RGBA, and alpha times depth, by painting every splat over the whole frame from far to near.

    A dictionary `drawn` keeps each splat's pixels for later calls, in which the picture then changes smoothly.
    """
    sprites = [sprite for splats, matrix in _pairs(placed) for sprite in _sprites(splats, matrix, camera, rule)]
    grid = np.dstack(np.meshgrid(*map(np.arange, camera.size))) + 0.5
    image = np.zeros((*grid.shape[:2], 5))
    for n, (depth, pixel, covariance, colour, opacity) in enumerate(sorted(sprites, key=lambda sprite: -sprite[0])):
        distance = ((grid - pixel) @ np.linalg.inv(covariance) * (grid - pixel)).sum(axis=2)
        alpha = opacity * np.exp(-distance / 2) * (depth <= limit)
        most, inside = (1, distance <= 4) if rule == "threejs" else (0.99, alpha >= 1 / 255)
        alpha = alpha.clip(0, most) * (inside if drawn is None else drawn.setdefault(n, inside))
        image += alpha[..., None] * ([*colour, 1, depth] - image)
    return image


def moved(x, z):
    matrix = np.eye(4)
    matrix[[0, 2], 3] = x, z
    return matrix


def levels_shown(scene, camera, options):
    """The level at each pixel, by the hue of the debug view; NaN where little shows."""
    rgba = splatlod.render(scene, camera, replace(options, show_levels=True)).rgba
    hues = np.array([(4, 0, 0), (4, 2, 0), (4, 4, 0), (0, 4, 0), (0, 4, 4), (0, 1, 4), (2, 0, 4), (4, 0, 3), (4, 4, 4)])
    levels = (rgba[..., :3] @ (hues.T / np.linalg.norm(hues, axis=1))).argmax(axis=2)
    return np.where(rgba[..., 3] > 0.5, levels, np.nan)


VASE = 8000  # splats


def vase_on_table():
    """A red tube, 1 high and 0.4 wide, that stands at x = 0.5 on a blue table, 3 by 2. Up is +Z."""
    angles, heights = np.random.default_rng(0).uniform((0, 0.002), (2 * np.pi, 1), (VASE, 2)).T
    vase = make(np.c_[0.5 + 0.2 * np.cos(angles), 0.2 * np.sin(angles), heights], 0.012, (0.9, 0.1, 0.1))
    x, y = np.meshgrid(np.linspace(-1.5, 1.5, 180), np.linspace(-1, 1, 120))
    return joined(vase, make(np.dstack([x, y, 0 * x]), (0.012, 0.012, 0.002), (0.1, 0.2, 0.9)))


def is_red(splats):
    return splats.sh[:, 0, 0] > splats.sh[:, 0, 2] + 1


def vase_and_table(splats):
    """How many splats there are of each."""
    return int(is_red(splats).sum()), int((~is_red(splats)).sum())
