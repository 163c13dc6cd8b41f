"""The audit's balances on batches of NumPy, PyTorch or JAX arrays, for a training loop."""
