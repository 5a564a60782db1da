"""The methods of ndarray that are no function of the package, and printing."""
