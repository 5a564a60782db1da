"""Products of vectors, matrices and tensors, other than the extension's matmul."""
