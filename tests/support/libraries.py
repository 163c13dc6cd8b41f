"""NumPy, JAX and PyTorch behind one small interface, so that a test can run in each."""

import numpy as np
import pytest

QUICK_TO_COMPILE = {"xla_backend_optimization_level": 0}


class NumPy:
    def array(self, values, dtype):
        return np.asarray(values, dtype)

    def arrays(self, fields, dtype="float32"):
        return {name: self.array(values, dtype) for name, values in fields.items()}


class Jax(NumPy):
    def __init__(self):
        import jax

        self.jax, self.type = jax, jax.Array

    def array(self, values, dtype):
        return self.jax.numpy.asarray(values, dtype)

    def value_and_gradient(self, function, fields, *more):
        both = self.jax.jit(self.jax.value_and_grad(function), compiler_options=QUICK_TO_COMPILE)
        value, gradient = both(fields, *more)
        return value, {name: np.asarray(part, float) for name, part in gradient.items()}


class Torch(NumPy):
    def __init__(self):
        self.torch = pytest.importorskip("torch", reason="PyTorch is optional; see CONTRIBUTING.md")
        self.type = self.torch.Tensor

    def array(self, values, dtype):
        return self.torch.tensor(np.array(values)).to(getattr(self.torch, dtype))

    def value_and_gradient(self, function, fields, *more):
        leaves = {name: field.clone().requires_grad_() for name, field in fields.items()}
        value = function(leaves, *more)
        parts = self.torch.autograd.grad(value, list(leaves.values()), materialize_grads=True)
        return value.detach(), {n: p.double().numpy() for n, p in zip(leaves, parts, strict=True)}
