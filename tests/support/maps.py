"""Reads the explorer's maps."""

import base64
import zlib

import numpy as np


def pixels(packed, kind="<f4"):
    """A panel's `values`, or with the kind `u1` its `flags`, as a flat array."""
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), kind)
