"""The winds that balance a pressure field, and what is left when they do not.

A vector is a pair of fields, east and north. `inverse_f` is 1 / the Coriolis parameter, in s.
Holton and Hakim (2013), An Introduction to Dynamic Meteorology, chapter 3.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Doubles, Field
from ..core.compiled import inlined, kernel
from .hydrostatics import thickness_per_kelvin

Vector = tuple[Field, Field]
DAMPING_SPEED = 300.0  # m/s; a tenth of this costs as much as a misfit of a tenth of the force


def geostrophic_wind(gradient: Vector, inverse_f: Field) -> Vector:
    """Vg = k x grad(Phi) / f, in m/s, from the gradient of geopotential in m/s2."""
    east, north = gradient
    return -inverse_f * north, inverse_f * east


@kernel
def ageostrophic_wind(
    wind: Vector, gradient: Vector, inverse_f: Field
) -> tuple[Vector, Vector, Field]:
    """V - Vg in m/s; and from the same pass, Vg and the cross product Vg x V in m2/s2."""
    (u, v), (east, north) = wind, gradient
    ug, vg, cross = np.empty_like(u), np.empty_like(u), np.empty_like(u)
    ua, va = np.empty_like(u), np.empty_like(u)
    for i in range(u.size):
        x, y, own_x, own_y = -inverse_f[i] * north[i], inverse_f[i] * east[i], u[i], v[i]
        ug[i], vg[i], ua[i], va[i], cross[i] = x, y, own_x - x, own_y - y, x * own_y - y * own_x
    return (ua, va), (ug, vg), cross


def thermal_wind_residual(
    winds: tuple[Vector, Vector], gradient: Vector, inverse_f: Field, bottom: float, top: float
) -> Vector:
    """The wind shear across a layer minus the thermal wind, in m/s.

        V_top - V_bottom - (Rd / f) ln(p_bottom / p_top) k x grad(Tv)

    `winds` are at the pressures `bottom` and `top`. `gradient` is that of the layer's mean virtual
    temperature, in K/m.
    """
    (lower, upper), (east, north) = winds, gradient
    thickness = thickness_per_kelvin(bottom, top)
    return (
        _unbalanced_shear(lower[0], upper[0], -thickness, north, inverse_f),
        _unbalanced_shear(lower[1], upper[1], thickness, east, inverse_f),
    )


def shear_less_thermal_wind(
    shear: AnyArray, thickness: AnyArray, slope: AnyArray, inverse_f: AnyArray
) -> AnyArray:
    """One component of `thermal_wind_residual`, in m/s.

    For v, `thickness` is `thickness_per_kelvin` and `slope` is dTv/dx. For u they are minus that,
    and dTv/dy.
    """
    return shear - thickness * inverse_f * slope


_shear_less_thermal_wind = inlined(shear_less_thermal_wind)


@kernel
def _unbalanced_shear(
    lower: Field, upper: Field, thickness: float, slope: Field, inverse_f: Field
) -> Field:
    out, factor = np.empty_like(upper), np.float32(thickness)
    for i in range(out.size):
        out[i] = _shear_less_thermal_wind(upper[i] - lower[i], factor, slope[i], inverse_f[i])
    return out


def gradient_wind(radius: Doubles, force: Doubles, coriolis: float) -> tuple[Doubles, Doubles]:
    """The cyclonic wind in m/s that balances a low, and the term under its root in m2/s2.

        v = sqrt(f^2 r^2 / 4 + r dPhi/dr) - |f| r / 2

    `force` is dPhi/dr in m/s2, and `coriolis` is |f|. Where the term is negative no wind balances.
    """
    planetary = coriolis * radius / 2
    discriminant = planetary**2 + radius * force
    return np.sqrt(discriminant) - planetary, discriminant


def atkinson_holliday_wind(deficit_hpa: float) -> float:
    """A tropical cyclone's peak wind in m/s: 6.7 knots times its depth to the power of 0.644.

    Atkinson and Holliday (1977), Mon. Wea. Rev. 105, 421.
    """
    return float(3.447 * deficit_hpa**0.644)


@kernel
def kinetic_energy(u: Field, v: Field) -> Field:
    """K = (u^2 + v^2) / 2, in m2/s2."""
    return np.float32(0.5) * (u * u + v * v)


def momentum_term(gradient: Vector, rotation: Field, wind: Vector) -> Vector:
    """grad(X) + rotation k x V, in m/s2: the form of each term of the momentum equation.

    With kinetic energy and vorticity it is the advection V . grad(V), curvature included. With
    geopotential and f it is the pressure gradient plus the Coriolis term.
    """
    (east, north), (u, v) = gradient, wind
    return east - rotation * v, north + rotation * u


def balancing_gradient(energy_gradient: Vector, absolute_vorticity: Field, wind: Vector) -> Vector:
    """W = -(f + zeta) k x V - grad(K), in m/s2: the grad(Phi) that would keep a wind steady.

    Nonlinear balance is div(W) = div(grad(Phi)). Charney (1955), doi:10.3402/tellusa.v7i1.8772.
    """
    east, north = momentum_term(energy_gradient, absolute_vorticity, wind)
    return -east, -north


def layer_continuity_residual(
    divergence: Field, omegas: tuple[Field, Field], bottom: float, top: float
) -> Field:
    """div(V) + d(omega)/dp across a layer, in 1/s. `omegas` are at `bottom` and `top`, in hPa."""
    return divergence + (omegas[0] - omegas[1]) / (100 * (bottom - top))


def pressure_derivative_weights(below: float, level: float, above: float) -> tuple[float, ...]:
    """The weights of three levels in hPa that give d/dp per Pa at the middle one, to 2nd order."""
    down, up = 100 * (below - level), 100 * (level - above)
    lower, upper = up / down / (down + up), down / up / (down + up)
    return lower, upper - lower, -upper


Complex = NDArray[np.complexfloating[Any, Any]]
"""Vectors as east + i north."""


def steady_acceleration(
    wind: Complex, slopes: tuple[Complex, Complex], coriolis: Field, curvature: Field
) -> Complex:
    """(V . grad) V + f k x V, in m/s2: what -grad(Phi) must supply to a flow that does not change.

    `slopes` are the eastward and northward derivatives of the wind's components, and `curvature`
    is tan(latitude) / radius. A flow that travels at c needs (c . grad) V less.
    """
    turning = coriolis + wind.real * curvature
    return np.asarray(wind.real * slopes[0] + wind.imag * slopes[1] + 1j * turning * wind)


def travel_velocity(products: Complex) -> tuple[float, float]:
    """The velocity c in m/s, east and north, at which a weather system travels.

    In the system's own frame, ((V - c) . grad) V + f k x V = -grad(Phi). `products[i, j]` is the
    area mean of a_i conj(a_j), for a = the `steady_acceleration`, dV/dx, dV/dy and -grad(Phi).
    The velocity is fitted by least squares, together with a complex factor on the force, so that a
    wind which is too weak or turned is not taken for motion.
    """
    steady, dv_dx, dv_dy, force = range(4)
    square = products[force, force].real
    # The products of what is left of each term once its part along the force is taken out.
    left = (products - np.outer(products[:, force], products[force]) / square).real
    x, y = left[dv_dx, steady], left[dv_dy, steady]
    xx, xy, yy = left[dv_dx, dv_dx], left[dv_dx, dv_dy], left[dv_dy, dv_dy]
    # Where the flow hardly varies along its path, nothing tells c, so it is drawn towards zero.
    xx, yy = xx + square / DAMPING_SPEED**2, yy + square / DAMPING_SPEED**2
    determinant = xx * yy - xy * xy
    return (x * yy - y * xy) / determinant, (y * xx - x * xy) / determinant
