"""The five terms of the penalty as a team would write them for one latitude-longitude grid.

It runs on PyTorch or JAX. It leaves out the poles, handles no missing value and checks nothing,
and takes the broad scales of nonlinear balance as means over boxes of 4 x 4 points.
"""

import numpy as np

RADIUS, ROTATION, GAS_CONSTANT = 6371229.0, 7.292115e-5, 287.05
USUAL = (0.6, 6.0, 5.0, 2e-5, 7e-10)


def penalty_by_hand(xp, latitude, levels_hpa, box=4):
    """For a global grid of even spacing, and levels from the ground up."""

    def column(values):
        return xp.asarray(np.asarray(values, np.float32)[:, None])

    def by_level(values):
        return column(values)[..., None]

    lat, pascals = np.radians(latitude), 100.0 * np.array(levels_hpa)
    step, cos, away = lat[1] - lat[0], np.cos(lat), np.abs(latitude) >= 20
    inner = cos * (np.abs(latitude) < 90)
    f = 2 * ROTATION * np.sin(lat)
    inverse_f, coriolis = column(away / np.where(away, f, 1)), column(f)
    per_x = column((inner > 0) / (2 * RADIUS * abs(step) * cos))
    per_y, tangent = float(1 / (2 * RADIUS * step)), column((inner > 0) * np.tan(lat) / RADIUS)
    thickness = by_level(GAS_CONSTANT * np.log(pascals[:-1] / pascals[1:]))
    per_p = by_level(1 / (pascals[2:] - pascals[:-2]))
    rows = len(lat) // box * box
    box_lat = lat[:rows].reshape(-1, box).mean(axis=1)
    box_x, box_tangent = per_x[box // 2 : rows : box] / box, column(np.tan(box_lat) / RADIUS)
    middle = np.cos(box_lat) * (np.abs(np.degrees(np.abs(box_lat)) - 45) <= 30)
    areas = [column(a / a.mean()) for a in (cos, inner * away, inner * away, inner, middle)]
    free = slice(int(np.sum(pascals > 900e2)), int(np.sum(pascals >= 50e2)))

    def ddx(field, per=per_x):
        return (xp.roll(field, -1, -1) - xp.roll(field, 1, -1)) * per

    def ddy(field, per=per_y):
        return (xp.roll(field, -1, -2) - xp.roll(field, 1, -2)) * per

    def boxes(field):
        return (
            field[..., :rows, :].reshape(*field.shape[:2], rows // box, box, -1, box).mean((3, 5))
        )

    def residuals(state):
        z, u, v, omega = (state[name] for name in ("geopotential", "u", "v", "omega"))
        virtual = state["temperature"] * (1 + 0.608 * state["specific_humidity"])
        layer, zx, zy = (virtual[:, 1:] + virtual[:, :-1]) / 2, ddx(z), ddy(z)
        shear_u, shear_v = (wind[:, 1:] - wind[:, :-1] for wind in (u, v))
        thermal, divergence = thickness * inverse_f, ddx(u) + ddy(v) - tangent * v
        free_u, free_v = u[:, free], v[:, free]
        spin = coriolis + ddx(free_v) - ddy(free_u) + tangent * free_u
        energy = (free_u * free_u + free_v * free_v) / 2
        x = boxes(spin * free_v - ddx(energy) - zx[:, free])
        y = boxes(-spin * free_u - ddy(energy) - zy[:, free])
        return (
            [(z[:, 1:] - z[:, :-1]) / thickness - layer],
            [u + inverse_f * zy, v - inverse_f * zx],
            [shear_u + thermal * ddy(layer), shear_v - thermal * ddx(layer)],
            [divergence[:, 1:-1] + (omega[:, 2:] - omega[:, :-2]) * per_p],
            [ddx(x, box_x) + ddy(y, per_y / box) - box_tangent * y],
        )

    def terms(fields, target):
        return [
            sum((area * (a - b) ** 2).mean() for a, b in zip(ours, theirs, strict=True)) / usual**2
            for ours, theirs, area, usual in zip(
                residuals(fields), residuals(target), areas, USUAL, strict=True
            )
        ]

    return terms
