"""Series that hold nothing but motion: a still volume, moved as a real head moved."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel


@dataclass(frozen=True)
class StillHead:
    volume: Floats
    affine: Floats
    points: Floats
    """The atlas's labelled voxels, as voxel coordinates of the volume: voxels x 3."""
    parcels: Ints
    """The column of the series that each belongs to."""

    def series(self, parameters: Floats, realign: bool) -> Floats:
        """Frames x parcels, from frames x 6: translations in mm, then rotations in radians.

        The head turns about the centre of the labelled voxels, around x, then y, then z, relative to the first frame.
        """
        change = parameters - parameters[0]
        centre = self.affine[:3, :3] @ self.points.mean(axis=0) + self.affine[:3, 3]
        moves = np.tile(np.eye(4), (len(change), 1, 1))
        moves[:, :3, :3] = Rotation.from_euler("xyz", change[:, 3:]).as_matrix()
        moves[:, :3, 3] = centre + change[:, :3] - moves[:, :3, :3] @ centre
        moves = np.linalg.inv(self.affine) @ moves @ self.affine

        box = np.column_stack([self.points.min(axis=0), self.points.max(axis=0)])
        corners = np.array(np.meshgrid(*box, [1.0])).reshape(4, -1)
        sizes, series = np.bincount(self.parcels), []
        for move in moves:
            source, back = self.volume, np.linalg.inv(move)
            if realign:
                # Only the block of the moved frame that the atlas reads back from is needed.
                reached = (move @ corners)[:3]
                low, high = np.floor(reached.min(axis=1)), np.ceil(reached.max(axis=1))
                shift = np.eye(4)
                shift[:3, 3] = low
                source = np.empty((high - low + 1).astype(np.int64))
                _resample(self.volume, back @ shift, source)
                back = np.linalg.inv(shift) @ move
            totals = np.zeros(len(sizes))
            _pool(source, back, self.points, self.parcels, totals)
            series.append(totals / sizes)
        return np.array(series)


@kernel(inline="always")
def _at(volume: Floats, to: Floats, a: float, b: float, c: float) -> float:
    """The trilinear value at the point `to` (a, b, c). Beyond the volume its outermost voxels continue."""
    nx, ny, nz = volume.shape
    x = min(max(to[0, 0] * a + to[0, 1] * b + to[0, 2] * c + to[0, 3], 0.0), nx - 1.0)
    y = min(max(to[1, 0] * a + to[1, 1] * b + to[1, 2] * c + to[1, 3], 0.0), ny - 1.0)
    z = min(max(to[2, 0] * a + to[2, 1] * b + to[2, 2] * c + to[2, 3], 0.0), nz - 1.0)
    i, j, k = int(x), int(y), int(z)
    x, y, z = x - i, y - j, z - k
    ii, jj, kk = min(i + 1, nx - 1), min(j + 1, ny - 1), min(k + 1, nz - 1)
    near = (1 - y) * ((1 - z) * volume[i, j, k] + z * volume[i, j, kk])
    near += y * ((1 - z) * volume[i, jj, k] + z * volume[i, jj, kk])
    far = (1 - y) * ((1 - z) * volume[ii, j, k] + z * volume[ii, j, kk])
    far += y * ((1 - z) * volume[ii, jj, k] + z * volume[ii, jj, kk])
    return (1 - x) * near + x * far


@kernel(fastmath={"contract", "nnan"})
def _resample(volume: Floats, to: Floats, out: Floats) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                out[i, j, k] = _at(volume, to, i, j, k)


@kernel(fastmath={"contract", "nnan"})
def _pool(volume: Floats, to: Floats, points: Floats, parcels: Ints, totals: Floats) -> None:
    for p in range(len(points)):
        totals[parcels[p]] += _at(volume, to, points[p, 0], points[p, 1], points[p, 2])
