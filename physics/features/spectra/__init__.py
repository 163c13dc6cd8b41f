"""Spectra of fields: by spherical harmonics on the globe, and by cosines in a region."""
