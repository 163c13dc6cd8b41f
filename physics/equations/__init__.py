"""The physics, as pure functions of arrays. Units are SI unless a docstring says otherwise."""
