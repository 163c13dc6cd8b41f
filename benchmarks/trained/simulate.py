"""The dry climate of Held and Suarez (1994) at T42, stepped by Dinosaur until the budget ends."""

import sys
import time
from pathlib import Path

import jax
import numpy as np
from dinosaur import (
    coordinate_systems,
    held_suarez,
    primitive_equations,
    primitive_equations_states,
    scales,
    sigma_coordinates,
    spherical_harmonic,
    time_integration,
)
from scipy.interpolate import CubicSpline

from benchmarks.trained.layout import LEVELS, STEP_HOURS

LAYERS, STEP_MINUTES = 8, 30
SPIN_UP_DAYS, FEWEST_DAYS = 20, 40
UNITS = scales.units
COORDS = coordinate_systems.CoordinateSystem(
    spherical_harmonic.Grid.T42(), sigma_coordinates.SigmaCoordinates.equidistant(LAYERS)
)
GRID, SPECS = COORDS.horizontal, primitive_equations.PrimitiveEquationsSpecs.from_si()
JET, FEATURES = primitive_equations_states.steady_state_jw(COORDS, SPECS)
REFERENCE_TEMPERATURE = FEATURES["ref_temperatures"]


def stepper():
    dt = SPECS.nondimensionalize(STEP_MINUTES * UNITS.minute)
    flat = np.zeros(GRID.modal_shape)
    equations = time_integration.compose_equations(
        [
            primitive_equations.PrimitiveEquations(REFERENCE_TEMPERATURE, flat, COORDS, SPECS),
            held_suarez.HeldSuarezForcing(COORDS, SPECS, REFERENCE_TEMPERATURE),
        ]
    )
    tau = SPECS.nondimensionalize(6 * UNITS.hour)
    filters = [time_integration.horizontal_diffusion_step_filter(GRID, dt, tau, order=4)]
    step = time_integration.step_with_filters(time_integration.imex_rk_sil3(equations, dt), filters)
    return jax.jit(time_integration.repeated(step, 60 * STEP_HOURS // STEP_MINUTES))


def first_state():
    """A jet in each hemisphere, with a little noise for storms to grow from."""
    state = JET()
    noise = np.random.default_rng(0).standard_normal((1, *GRID.nodal_shape))
    state.temperature_variation += GRID.clip_wavenumbers(GRID.to_modal(noise))
    return state


@jax.jit
def nodal(state):
    wind = spherical_harmonic.vor_div_to_uv_nodal(GRID, state.vorticity, state.divergence)
    return *wind, *GRID.to_nodal((state.temperature_variation, state.log_surface_pressure))


def channels(state) -> np.ndarray:
    """On pressure levels. Height is the integral of the same spline that gives temperature."""
    u, v, variation, log_pressure = (np.asarray(part, float) for part in nodal(state))
    u, v = (SPECS.dimensionalize(part, UNITS("m/s")).magnitude for part in (u, v))
    ground = SPECS.dimensionalize(np.exp(log_pressure[0]), UNITS.Pa).magnitude
    temperature = variation + REFERENCE_TEMPERATURE[:, None, None]
    spline = CubicSpline(np.log(COORDS.vertical.centers), np.eye(LAYERS), bc_type="natural")
    wanted = np.log(100 * np.array(LEVELS)[:, None, None] / ground)
    integral = spline.antiderivative()
    thickness, weights = 287.05 * (integral(0) - integral(wanted)), spline(wanted)
    aloft = [
        np.einsum("pxyl,lxy->pxy", by_layer, field)
        for by_layer, field in (
            (thickness, temperature),
            *((weights, f) for f in (temperature, u, v)),
        )
    ]
    return np.concatenate([*aloft, ground[None]]).swapaxes(1, 2).astype("f4")


def main(folder: Path, minutes: float) -> None:
    step, state, kept = stepper(), first_state(), []
    for _ in range(24 * SPIN_UP_DAYS // STEP_HOURS):
        state = step(state)
    while time.process_time() < 60 * minutes or len(kept) < 24 * FEWEST_DAYS // STEP_HOURS:
        state = step(state)
        kept.append(channels(state))
        if not np.isfinite(kept[-1]).all():
            raise SystemExit("the simulation blew up; shorten STEP_MINUTES")
    np.save(folder / "simulation.npy", kept)
    print(f"simulated {len(kept) * STEP_HOURS / 24:g} days in {time.process_time():.0f} CPU s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
