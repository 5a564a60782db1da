"""`python -m gpuarr run` and %ga_numpy: the user's own code gets gpuarr for numpy."""
