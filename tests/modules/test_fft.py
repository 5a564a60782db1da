"""ga.fft against numpy.fft, and the cache of cuFFT's plans."""

import functools
import inspect

import numpy as np
import pytest
from oracle import agree, agree_or_raise, both_raise, on_standin
from support import DTYPES, ON_STANDIN, assert_close, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

if ON_STANDIN:
    import standin

ALONG_ONE = "fft ifft rfft irfft hfft ihfft".split()
ALONG_SEVERAL = "fftn ifftn rfftn irfftn fft2 ifft2 rfft2 irfft2".split()
CACHED_PLANS = 32

close = functools.partial(assert_close, ulps=32)


def signal(name, shape, single=False):
    """Input for a function. Complex input is never Hermitian."""
    if name.startswith(("rfft", "ihfft")):
        return sample(shape, "f4" if single else "f8")
    return sample(shape, "c8" if single else "c16")


def test_frequencies_take_the_standards_dtype():
    assert_same(ga.fft.fftfreq(5, dtype="f4"), np.fft.fftfreq(5).astype("f4"))
    assert_same(ga.fft.rfftfreq(5, 2.0, dtype="f4"), np.fft.rfftfreq(5, 2.0).astype("f4"))
    with pytest.raises(ValueError, match="int64"):
        ga.fft.fftfreq(5, dtype=int)


def test_every_function_has_numpys_parameters():
    assert sorted(ga.fft.__all__) == sorted(np.fft.__all__)
    for name in ga.fft.__all__:
        ours, theirs = (inspect.signature(getattr(xp.fft, name)).parameters for xp in (ga, np))
        assert [(p.name, p.default) for p in ours.values() if p.name != "dtype"] == [
            (p.name, p.default) for p in theirs.values()
        ]


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("name", ALONG_ONE)
def test_lengths(name, single):
    for extent in 2, 3, 16, 17, 30, 1009:
        agree(f"xp.fft.{name}(a)", close, a=signal(name, (3, extent), single))
    for n in 1, 2, 3, 8, 9, 16, 17, 31:
        agree(f"xp.fft.{name}(a, n)", close, a=signal(name, 9, single), n=n)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_long_transforms(name):
    for n in 2**18, 100_003:
        agree(f"xp.fft.{name}(a, n)", close, a=signal(name, n), n=n)


@pytest.mark.parametrize("name", ALONG_ONE + ALONG_SEVERAL)
def test_norms(name):
    for norm in None, "backward", "ortho", "forward":
        agree(f"xp.fft.{name}(a, norm=norm)", close, a=signal(name, (3, 4, 6)), norm=norm)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    def compare(got, want):
        # NumPy rounds a float16 input's scale to float16.
        assert_close(got, want, ulps=2**14 if dtype == "f2" and got.dtype != "f2" else 32)

    for name in "fft", "rfft", "irfft", "irfft2":
        agree_or_raise(f"xp.fft.{name}(a)", compare, a=sample((4, 6), dtype))


@pytest.mark.parametrize("view", ["a", "a.T", "a[::-1, 1:, ::2]", "a.transpose(1, 2, 0)", "a * 2"])
@pytest.mark.parametrize("name", ["ifft", "rfft", "irfft"])
def test_axes_and_strides(name, view):
    a = signal(name, (4, 5, 6))
    for axis in 0, 1, -1:
        agree(f"xp.fft.{name}({view}, axis=axis)", close, a=a, axis=axis)
    for axes in None, (0, 1), (2, 0), (-2, -1):
        agree(f"xp.fft.{name}n({view}, axes=axes)", close, a=a, axes=axes)


@pytest.mark.parametrize("name", ALONG_SEVERAL)
@pytest.mark.parametrize(
    ("shape", "s", "axes"),
    [
        ((6, 7), (4, 9), (0, 1)),
        ((6, 7), (9, 4), (1, 0)),
        ((6, 7), (-1, 5), (0, 1)),
        ((6, 7), (1, 6), (0, 1)),
        ((6, 7), (5, 1), (0, 1)),
        ((6, 7), (1, 1), (0, 1)),
        ((6, 7), (2, 2), (0, 1)),
        ((6, 7), (5,), (0,)),
        ((6, 7), None, (1, 1)),
        ((6, 7), (4, 9), (1, 1)),
        ((6, 7), (6, 6, 8), (0, 0, 1)),
        ((1, 5, 1, 4), None, (0, 1, 2, 3)),
        ((2, 3, 4, 3, 5), None, (0, 1, 2, 3, 4)),
        ((2, 3, 4, 3, 5), (3, 3, 2, 7), (4, 0, 1, 2)),
        ((0, 4, 4), None, (1, 2)),
    ],
    ids=str,
)
def test_several_axes(name, shape, s, axes):
    got = getattr(ga.fft, name)(ga.asarray(signal(name, shape)), s, axes)
    close(got, getattr(np.fft, name)(signal(name, shape), s, axes))


@pytest.mark.parametrize(
    "code",
    [
        on_standin("xp.fft.fft(z)"),
        on_standin("xp.fft.ifft(z, axis=0)"),
        on_standin("xp.fft.fftn(z.reshape(2, 3, 2, 4))"),
        on_standin("xp.fft.rfft2(x)"),
        on_standin("xp.fft.rfft(x, 11)"),
        on_standin("xp.fft.rfft(x.ravel()[1:])"),
        on_standin("xp.fft.rfft(x.astype('f4').ravel()[1:])"),
        on_standin("xp.fft.irfft(z)"),
        on_standin("xp.fft.irfft(z[:, :4].astype('c8'), 7)"),
        on_standin("xp.fft.irfft2(z)"),
        "xp.fft.irfft(z, 15)",
        "xp.fft.hfft(x)",
        "y = z + 1; w = y * 2; xp.fft.irfft(y), xp.fft.fft(y), y, w",
        "y = xp.fft.fft(z, 1); y += 1",
        "y = xp.fft.fft(z[:, :1]); y += 1",
        "y = xp.fft.irfft(x, 1); y += 1",
        "y = xp.fft.fft(z); z[...] = 0; y",
        "z.imag[:, ::7] = np.nan; xp.fft.irfft(z)",
        "xp.fft.fft([1, 2, 3])",
        "xp.fft.fft(xp.broadcast_to(x[0], (3, 8))).copy()",
        "xp.fft.fft(x[:0])",
        "xp.fft.irfft(z[:0])",
        "xp.fft.fft(x[:, :0], 4)",
        "xp.fft.fftn(x, axes=())",
        "xp.fft.fftn(x, np.array([3, 4]), np.array([0, 1]))",
        "xp.fft.fft(x, np.int32(5), np.int8(0))",
        "xp.fft.fft(x, out=z) is z",
        "xp.fft.ifft(z, out=z) is z",
        "xp.fft.ifftn(z, out=z) is z",
        "xp.fft.fft(x[:1], out=z) is z",
        "xp.fft.rfft(x, out=z[:, 3:]).shape",
        "xp.fft.ihfft(x, out=z[:, 3:]).shape",
        "xp.fft.irfft(z, 8, out=x) is x",
        "xp.fft.fft(x, out=xp.empty((6, 8), 'c8'))",
    ],
)
def test_results_and_inputs_agree(code):
    agree(code, close, x=sample((6, 8), "f8"), z=sample((6, 8), "c16"))


@pytest.mark.parametrize(
    "code",
    [
        "xp.fft.fft(x, 0)",
        "xp.fft.fft(x, -1)",
        "xp.fft.fft(x, 2.0)",
        "xp.fft.fft(x[:, :0])",
        "xp.fft.fft(x[0, 0])",
        "xp.fft.fft(x, axis=2)",
        "xp.fft.fft(x, 4, axis=-3)",
        "xp.fft.fft(x, axis=None)",
        "xp.fft.fft(x, norm='unit')",
        "xp.fft.hfft(x, norm='unit')",
        "xp.fft.irfft(z[:, :1])",
        "xp.fft.rfft(z)",
        "xp.fft.rfftn(z)",
        "xp.fft.ihfft(z)",
        "xp.fft.fft2(x[0])",
        "xp.fft.fftn(x, (3,), (0, 1))",
        "xp.fft.fftn(x, (3, 0), (0, 1))",
        "xp.fft.rfftn(x, axes=())",
        "xp.fft.fft(z, out=x)",
        "xp.fft.fft(x, out=z[0])",
        "xp.fft.fft(x, out=z[:3])",
        "xp.fft.fft(x, 1, out=z)",
        "xp.fft.fft(x, out=[0])",
        "xp.fft.fft(x, out=xp.broadcast_to(z, z.shape))",
        "xp.fft.fftfreq(4.0)",
        "xp.fft.fftfreq(0)",
        "xp.fft.fftfreq(-2)",
        "xp.fft.rfftfreq(4.0)",
        "xp.fft.fftshift(x, 2)",
    ],
)
def test_refusals(code):
    assert both_raise(code, x=sample((6, 8), "f8"), z=sample((6, 8), "c16"))


@pytest.mark.parametrize(("s", "axes"), [((4,), None), ((None, 4), (0, 1))], ids=str)
@pytest.mark.parametrize("fftn", [ga.fft.fftn, np.fft.fftn], ids=["ours", "dispatched"])
def test_deprecated_arguments_warn_the_caller(fftn, s, axes):
    x = sample((6, 8), "f8")
    with pytest.warns(DeprecationWarning) as caught:
        got = fftn(ga.asarray(x), s, axes)
    assert [warning.filename for warning in caught] == [__file__]
    close(got, np.fft.fft(x, 4) if axes is None else np.fft.fft2(x, (6, 4)))


def test_frequencies():
    for name in "fftfreq", "rfftfreq":
        for n in 1, 2, 7, 8, np.int32(9):
            agree(f"xp.fft.{name}(n), xp.fft.{name}(n, 0.3)", n=n)
        assert getattr(ga.fft, name)(4, device="cpu").device == ga.Device("cpu")


@pytest.mark.parametrize("axes", [None, 0, -1, (1,), [0, 1], (0, 0), ()], ids=str)
def test_shifts(axes):
    x = sample((5, 8), "i4")
    agree("xp.fft.fftshift(x, axes), xp.fft.ifftshift(x, axes)", x=x, axes=axes)


def test_work_stays_on_the_inputs_device():
    x = ga.asarray(sample(8, "f8"), device="cpu")
    assert ga.fft.fft(x).device == x.device
    assert_same(ga.fft.fft(x), np.fft.fft(x.get()))


@pytest.mark.gpu
@pytest.mark.standin
def test_scaling_fuses_with_what_follows():
    values = sample((4, 16), "c16")
    z = ga.asarray(values)
    with counted() as growth:
        got = ga.wait(ga.fft.ifft(z) * z)
    assert growth["launches"] == 2
    close(got, np.fft.ifft(values) * values)


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize("axes", [(0,), (0, 1), (3,), (1, 2, 3)], ids=str)
def test_leading_or_trailing_axes_take_one_call_and_keep_no_memory(axes):
    z = ga.asarray(sample((3, 5, 6, 7), "c16"))
    with counted() as growth:
        result = ga.wait(ga.fft.fftn(z, axes=axes))
    assert (growth["launches"], growth["bytes_in_use"]) == (1, result.nbytes)


@pytest.mark.gpu
@pytest.mark.standin
def test_results_outlive_their_plans():
    values = sample(2 * CACHED_PLANS, "c16")
    z = ga.asarray(values)
    results = {n: ga.fft.fft(z[:n]) for n in range(2, CACHED_PLANS + 6)}
    ga.free_memory()
    for n, result in results.items():
        close(result, np.fft.fft(values[:n]))


@pytest.mark.real_gpu
def test_more_elements_than_32_bits_count():
    rows, n = 2**21 + 1, 1024
    if ga.default_device().memory_info()[0] < 40 * 2**30:
        pytest.skip("needs 40 GiB of free GPU memory")
    x = ga.zeros((rows, n), "f4")
    x[-1] = values = sample(n, "f4")
    close(ga.fft.rfft(x)[-1], np.fft.rfft(values))
    del x
    ga.free_memory()


def live_plans():
    return standin.calls("cufftCreate") - standin.calls("cufftDestroy")


@pytest.mark.standin_only
def test_the_cache_keeps_the_most_recently_used_plans():
    z = ga.asarray(sample(100, "c16"))
    ga.free_memory()
    alive, created = live_plans(), standin.calls("cufftCreate")
    for n in range(2, 2 + 2 * CACHED_PLANS):
        ga.fft.fft(z[:n])
        ga.fft.fft(z)
    assert standin.calls("cufftCreate") - created == 2 * CACHED_PLANS + 1
    assert live_plans() - alive == CACHED_PLANS
    ga.free_memory()
    assert live_plans() == alive


@pytest.mark.standin_only
def test_each_gpu_has_its_own_plans():
    values = sample(12, "c16")
    for device in "cuda:0", "cuda:1", "cuda:0":
        close(ga.fft.fft(ga.asarray(values, device=device)), np.fft.fft(values))


@pytest.mark.standin_only
@pytest.mark.parametrize(
    ("function", "code", "error"),
    [
        ("cufftMakePlanMany64", 2, MemoryError),
        ("cufftMakePlanMany64", 8, ga.DeviceError),
        ("cufftSetStream", 4, ga.DeviceError),
        ("cufftSetWorkArea", 4, ga.DeviceError),
        ("cufftXtExec", 6, ga.DeviceError),
    ],
)
def test_a_failure_leaks_no_plan(function, code, error):
    values = sample(12, "c16")
    z = ga.asarray(values)
    ga.free_memory()
    alive = live_plans()
    with standin.failing(function, error=code, times=None), pytest.raises(error, match="cuFFT"):
        ga.fft.fft(z)
    close(ga.fft.fft(z), np.fft.fft(values))
    assert live_plans() == alive + 1


@pytest.mark.gpu
@pytest.mark.standin
def test_a_failed_allocation_is_retried_with_the_data_whole():
    values = sample((3, 7), "c16")
    z = ga.asarray(values)
    for skipped in range(3):
        _core.fail_allocations(skipped, 1)
        try:
            got = ga.wait(ga.fft.irfft(z))
        finally:
            _core.fail_allocations(0, 0)
        close(got, np.fft.irfft(values))
        assert_same(z, values)


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "fft2", "ifftn", "rfftn"])
def test_a_repeated_transform_is_not_worked_out_again(name, monkeypatch):
    host = signal(name, (3, 4, 6))
    x, function = ga.array(host), getattr(ga.fft, name)
    function(x)
    close(function(x, norm="ortho"), getattr(np.fft, name)(host, norm="ortho"))
    with pytest.raises(TypeError):
        function(x, None, (-2.0, -1.0) if name[-1] in "2n" else -1.0)
    monkeypatch.delattr("gpuarr.fft._transforms.describe")
    close(function(x), getattr(np.fft, name)(host))
