"""`run --check`: the program on gpuarr and on NumPy, and where their outputs part."""

# It tells each of the check's runs its folder.
CHECK_VARIABLE = "_GPUARR_CHECK_FOLDER"
