"""Prints the extra that suits this machine's driver and GPUs: cuda12, cuda13, or nothing."""

import ctypes

CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # attributes of a device
OLDEST_FOR_CUDA_13 = (7, 5)


def ask(function, *arguments):
    """The integer that a driver function gives through its first parameter; 0 if it fails."""
    answer = ctypes.c_int(0)
    return answer.value if function(ctypes.byref(answer), *arguments) == 0 else 0


def capabilities(driver):
    driver.cuInit(0)
    for index in range(ask(driver.cuDeviceGetCount)):
        device = ask(driver.cuDeviceGet, index)
        yield tuple(
            ask(driver.cuDeviceGetAttribute, attribute, device)
            for attribute in (CAPABILITY_MAJOR, CAPABILITY_MINOR)
        )


def cuda_extra():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return ""
    major = ask(driver.cuDriverGetVersion) // 1000
    if major >= 13 and all(found >= OLDEST_FOR_CUDA_13 for found in capabilities(driver)):
        return "cuda13"
    return "cuda12" if major >= 12 else ""


if __name__ == "__main__":
    print(cuda_extra())
