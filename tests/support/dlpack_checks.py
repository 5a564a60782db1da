"""What the tests of shared memory have in common: a foreign producer, and checks of lifetimes."""

import ctypes
import threading
import time
import weakref

import gpuarr as ga


class Foreign:
    """Hides an array's type, so that it goes through a capsule."""

    def __init__(self, array, **options):
        self.array = array
        self.options = options

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | self.options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def is_freed_soon(reference):
    for _ in range(200):
        ga.synchronize()
        time.sleep(0.001)
        if reference() is None:
            return True
    return False


def delete_without_the_gil():
    x = ga.wait(ga.ones((4, 6)))
    reference = weakref.ref(x, lambda _: None)  # a callback crashes without the GIL
    capsule = x.__dlpack__(max_version=(1, 3))
    del x
    of_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    managed = of_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    of_capsule(("PyCapsule_SetName", ctypes.pythonapi))(capsule, None)
    deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p).from_address(managed + 16)
    thread = threading.Thread(target=deleter, args=(managed,))
    thread.start()
    thread.join()
    assert is_freed_soon(reference)
