"""Calls that could give a wrong result or lose a write, with no error, under default settings.

Each case takes a NumPy-like module. What NumPy returns, or the type it raises, is the right answer.
Where a device array cannot do as NumPy does, a refusal is right too: see `right_or_refused`.
"""

import contextlib
import os
import tempfile
from decimal import Decimal
from fractions import Fraction

import numpy as np


def rounded(values, digits=6):
    """A host copy that is free of last-bit differences."""
    return np.round(np.array(values, dtype=np.float64), digits) + 0.0


def new_axes(**options):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2, 2), dpi=40)
    FigureCanvasAgg(figure)
    return figure.add_subplot(**options)


def scrambled(xp, *shape, dtype=np.int64):
    """Stored whole numbers below 1009 in no order, so that a misplaced read shows."""
    count = int(np.prod(shape))
    host = (np.arange(count) ** 2 * 37 + np.arange(count) * 11 + 5) % 1009
    return xp.asarray(host.astype(dtype).reshape(shape))


def right_or_refused(*checks):
    """For each check, whether it holds or raises. Only a silent wrong answer gives False."""

    def verdict(check):
        try:
            return bool(check())
        except (TypeError, ValueError, BufferError, RuntimeError):
            return True

    return tuple(map(verdict, checks))


def replayed(xp, function, *examples):
    """The function as a captured graph, if the module has those."""
    return xp.capture(function, *examples) if hasattr(xp, "capture") else function


def gram(xp, x, kernel, **options):
    if hasattr(xp, "pairwise"):
        return np.array(xp.pairwise.gram(x, kernel=kernel, **options))
    return kernel(x[:, :], x[:, :])


def resumed_gram(xp, x, kernel, change, **options):
    """A Gram matrix that is stopped halfway, and asked for again after a change."""

    def stop_halfway(done, total):
        if 2 * done >= total:
            raise InterruptedError

    with tempfile.TemporaryDirectory() as folder:
        out = os.path.join(folder, "gram.npy")
        with contextlib.suppress(InterruptedError):
            gram(xp, x, kernel, out=out, progress=stop_halfway, **options)
        change()
        return gram(xp, x, kernel, out=out, **options)


def case_big_endian_bytes_out(xp):
    """A cast to big-endian being dropped, so that the bytes written are little-endian."""
    samples = xp.asarray([513, 70, 40000])
    wanted = bytes([2, 1, 0, 70, 156, 64])

    def through_file():
        with tempfile.TemporaryFile() as file:
            samples.astype(">u2").tofile(file)
            file.seek(0)
            return file.read() == wanted

    return right_or_refused(lambda: samples.astype(">u2").tobytes() == wanted, through_file)


def case_equality_with_exact_numbers(xp):
    """== with a Fraction or a Decimal giving one False, whatever the elements are."""
    prices = xp.asarray([0.75, 2.0, 0.75])
    return prices == Fraction(3, 4), prices != Decimal(2), prices[0] == Decimal("0.75")


def case_interp_next_to_nan_knot(xp):
    """A NaN as the first knot giving the first value, where the result is unknown."""
    return xp.interp(xp.asarray([2.0, 2.75]), [np.nan, 3.0], [40.0, 80.0])


def case_match_statement_sees_a_sequence(xp):
    """An array passing over a sequence pattern, so that the wrong branch runs."""
    match xp.asarray([640, 480]):
        case [width, height]:
            return int(width * height)
        case _:
            return -1


def case_memory_order_after_column_picks(xp):
    """Picked columns lying in another order, so that a flat view or order="K" differs."""
    picked = xp.arange(10, 22).reshape(3, 4)[:, [3, 1]]
    in_memory = picked.ravel("K").copy()
    picked.T.reshape(-1)[:2] = 0
    return in_memory, picked


def case_product_with_host_matrix(xp):
    """* with a numpy.matrix going element by element, where it means a matrix product."""
    turn = np.matrix([[0, -1], [1, 0]])
    return right_or_refused(lambda: (xp.asarray([[5, 6], [7, 8]]) * turn).tolist()[0] == [6, -5])


def case_write_through_host_array_on_our_buffer(xp):
    """A write through numpy.ndarray(buffer=x) never reaching x."""

    def lands():
        x = xp.zeros(5)
        np.ndarray(5, float, buffer=x)[3] = 8
        return x[3] == 8

    return right_or_refused(lands)


def case_write_to_array_on_host_buffer(xp):
    """An array on a writable buffer, such as shared memory, being a writable copy of it."""

    def lands(wrap):
        memory = bytearray(6)
        wrap(memory)[4] = 77
        return memory[4] == 77

    return right_or_refused(
        lambda: lands(lambda memory: xp.frombuffer(memory, np.uint8)),
        lambda: lands(lambda memory: xp.ndarray(6, np.uint8, buffer=memory)),
    )


def case_write_to_view_of_host_array(xp):
    """A function that gives views returning a writable copy of a host array."""

    def lands(view_of):
        grid = np.zeros((3, 2))
        view_of(grid)[0] = 4
        return grid.any()

    return right_or_refused(lambda: lands(xp.ravel), lambda: lands(xp.transpose))


def case_write_to_writable_export(xp):
    """x.__array__() and numpy.asarray(x.flat) giving copies that take writes and lose them."""

    def lands(export):
        x = xp.zeros(4)
        export(x)[1] = 12
        return x[1] == 12

    return right_or_refused(
        lambda: lands(lambda x: x.__array__()), lambda: lands(lambda x: np.asarray(x.flat))
    )


def case_replay_after_reseeding(xp):
    """A graph going on with the old stream after random.seed."""
    start = xp.zeros(3)
    jitter = replayed(xp, lambda x: x + xp.random.rand(3), start)
    runs = []
    for _ in range(2):
        xp.random.seed(31)
        runs.append(jitter(start).tolist())
    return runs[0] == runs[1]


def case_replay_after_outer_value_changed(xp):
    """A graph going on with the old number, host array or rebound array that it closes over."""
    x, rate, mask, weights = xp.ones(2), 0.5, np.ones(2), xp.ones(2)
    by_rate = replayed(xp, lambda v: v * rate, x)
    by_mask = replayed(xp, lambda v: v * mask, x)
    by_weights = replayed(xp, lambda v: v * weights, x)
    rate, mask[0], weights = 0.125, 0, weights * 3
    return right_or_refused(
        lambda: by_rate(x)[0] == 0.125, lambda: by_mask(x)[0] == 0, lambda: by_weights(x)[0] == 3
    )


def case_gram_of_asymmetric_kernel(xp):
    """One triangle being mirrored although the kernel function is not symmetric."""
    x = np.array([[1.0], [4.0], [9.0]])
    return right_or_refused(lambda: gram(xp, x, lambda a, b: a - b.T)[2, 0] == 8)


def case_gram_resumed_after_setting_changed(xp):
    """A resumed job keeping tiles from before a change to a dict that the kernel's class holds."""

    class Scaled:
        settings = {"scale": 2.0}  # noqa: RUF012

        def __call__(self, a, b):
            return self.settings["scale"] * (a @ b.T)

    def change():
        Scaled.settings["scale"] = 5.0

    return np.unique(resumed_gram(xp, np.ones((300, 4)), Scaled(), change, memory_limit="300KB"))


def case_gram_resumed_after_row_changed(xp):
    """A resumed job missing an edit to a large chunked store, of which it checks only samples."""
    levels = np.ones((270, 1))

    class Store:
        shape, dtype = (270, 2**17), levels.dtype

        def __getitem__(self, key):
            return np.broadcast_to(levels, self.shape)[key]

    def change():
        levels[2] = 3

    return resumed_gram(xp, Store(), lambda a, b: a[:, :1] * b[:, 0], change, memory_limit="200MB")


def case_float16_norm_of_small_values(xp):
    """Squares underflowing in float16 before they are summed, so that the norm is 0."""
    tiny = xp.full(3600, 2.0**-13, dtype=np.float16)
    return xp.linalg.norm(tiny), xp.linalg.norm(tiny.reshape(60, 60), "fro")


def case_einsum_sums_ellipsis_when_optimized(xp):
    """An ellipsis left out of the output being refused, though optimize=True sums over it."""
    a, b = scrambled(xp, 3, 4, 6, 2), scrambled(xp, 3, 4, 6, 5)
    return (
        xp.einsum("...np,...nq->pq", a, b, optimize=True),
        xp.einsum("...p->p", a, optimize=True),
    )


def case_nanvar_into_wider_out(xp):
    """A variance being rounded, or overflowing, in the input's dtype on its way to a wider out."""
    a = xp.asarray([[2.0, np.nan, 3.0, 7.0], [np.nan, 10.0, 11.0, 18.0]], dtype=np.float32)
    variance, deviation = xp.zeros(2), xp.zeros(2)
    xp.nanvar(a, axis=1, out=variance)
    swings = xp.asarray([[192, np.nan, -192, 192, -192], [1, 3, np.nan, 1, 3]], dtype=np.float16)
    xp.nanstd(swings, axis=1, out=deviation)
    return variance, deviation


def case_errstate_raise_is_obeyed(xp):
    """errstate(all="raise") letting division by zero, NaN and overflow pass."""
    a, raised = xp.asarray([0.0, -4.0, 900.0]), []
    for step in (lambda: 1 / a, lambda: xp.sqrt(a), lambda: xp.exp(a), lambda: a + 1):
        try:
            with xp.errstate(all="raise"):
                step().tolist()
            raised.append(False)
        except FloatingPointError:
            raised.append(True)
    return tuple(raised)


def case_view_strides_match_its_export(xp):
    """Code that pairs x.strides with np.asarray(x) reading outside the data."""
    a = xp.arange(24.0).reshape(4, 6)
    return [
        view.strides == np.asarray(view).strides
        for view in (a[:, ::2], a[::2], a[::-1], a[:, 1], a.T)
    ]


def case_numpy_as_strided_of_a_view(xp):
    """Windows over a column; kept short so that wrong strides still stay within a compact copy."""
    column = xp.arange(80.0).reshape(40, 2)[:, 0]
    return np.array(np.lib.stride_tricks.as_strided(column, (4, 3), column.strides * 2))


def case_plot_surface_of_views(xp):
    """Matplotlib builds the patches with as_strided."""
    y, x = xp.mgrid[0:5, 0:10] * 1.0
    x, y, z = x[:, ::2], y[:, ::2], (x * y)[:, ::2]
    surface = new_axes(projection="3d").plot_surface(x, y, z, cmap="gray")
    return rounded(surface.get_array())
