"""The geometry behind regimes, on any grid: contours, patches, meridians and integrals."""
