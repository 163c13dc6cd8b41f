"""Meshes described by the UGRID conventions."""

import numpy as np

from ...formats import limits
from ...formats.labelled import LabelledDataset, Variable
from ..meshes import spherical, unit_vectors
from ..notes import Notes
from . import Producer


def _topologies(dataset: LabelledDataset) -> list[Variable]:
    return [v for v in dataset.variables.values() if v.text("cf_role") == "mesh_topology"]


def _adapt(dataset: LabelledDataset, notes: Notes) -> None:
    for mesh in _topologies(dataset):
        pairs = {
            place: _labelled_pair(dataset, mesh.text(f"{place}_coordinates").split())
            for place in ("node", "edge", "face")
        }
        corners = dataset.variables.get(mesh.text("face_node_connectivity"))
        if pairs["node"] and corners and not pairs["face"]:
            _add_face_centres(dataset, mesh, corners, *pairs["node"])
            notes.assume("Each face is placed at the mean of its nodes.")


def _labelled_pair(dataset: LabelledDataset, names: list[str]) -> list[Variable]:
    """Latitude and longitude. Unless their labels say otherwise, longitude is listed first."""
    pair = [dataset.variables[name] for name in names[:2] if name in dataset.variables]
    if len(pair) < 2 or any(v.text("units") in ("m", "km") for v in pair):
        return []
    labels = f"{pair[0].name} {pair[0].text('standard_name')} {pair[0].text('units')}".lower()
    if "lat" not in labels and "north" not in labels:
        pair.reverse()
    for variable, kind in zip(pair, ("latitude", "longitude"), strict=True):
        dataset.relabel(variable.name, standard_name=kind)
    return pair


def _add_face_centres(
    dataset: LabelledDataset,
    mesh: Variable,
    corners: Variable,
    latitude: Variable,
    longitude: Variable,
) -> None:
    dim = mesh.text("face_dimension") or corners.dims[0]
    nodes = corners.values(4 * limits.POINTS) - (corners.number("start_index") or 0)
    nodes = nodes if corners.dims[0] == dim else nodes.T
    used = nodes >= 0  # short faces are padded
    north, east = latitude.values(limits.POINTS), longitude.values(limits.POINTS)
    if latitude.text("units").startswith("rad"):
        north, east = np.degrees(north), np.degrees(east)
    vectors = unit_vectors(north, east)[np.where(used, nodes, 0).astype(np.intp)]
    centres = spherical((vectors * used[..., None]).sum(axis=1))
    for kind, values in zip(("latitude", "longitude"), centres, strict=True):
        dataset.add(f"{mesh.name}_face_{kind}", (dim,), values, standard_name=kind, units="degrees")


PRODUCER = Producer("UGRID", lambda dataset: bool(_topologies(dataset)), adapt=_adapt)
