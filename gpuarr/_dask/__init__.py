"""Makes ndarray a chunk type of Dask's, without importing Dask."""
