"""What other libraries leave out of their exports, with imitations of them."""

import contextlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from dlpack_checks import Foreign
from support import assert_same, sample

import gpuarr as ga

pytestmark = pytest.mark.standin

HOST = sample((3, 4), "c16")


class Gpus:
    """A library's current GPU, which at first is none of the arrays'."""

    current = None

    @classmethod
    @contextlib.contextmanager
    def select(cls, device):
        previous, cls.current = cls.current, device
        yield
        cls.current = previous


class Tensor(Foreign):
    def __init__(self, array, negated=False, conjugated=False):
        super().__init__(array)
        self.device = array.device
        self.is_cuda = array.device.kind == "cuda"
        self.is_neg = lambda: negated
        self.is_conj = lambda: conjugated

    def resolve_neg(self):
        return Tensor(-self.array, False, self.is_conj()) if self.is_neg() else self

    def resolve_conj(self):
        return Tensor(self.array.conj(), self.is_neg()) if self.is_conj() else self

    def __dlpack__(self, **options):
        if self.is_conj() or (self.is_cuda and Gpus.current is not self.device):
            raise BufferError("it is conjugated, or on another GPU than the current one")
        return super().__dlpack__(**options)

    @property
    def __cuda_array_interface__(self):
        fields = self.array.__cuda_array_interface__
        del fields["stream"]
        return fields


class CupyArray(Foreign):
    @property
    def device(self):
        return Gpus.select(self.array.device)

    def __dlpack__(self, **options):
        assert Gpus.current is self.array.device
        return super().__dlpack__(**options)

    @property
    def __cuda_array_interface__(self):
        assert Gpus.current is self.array.device
        return self.array.__cuda_array_interface__


class JaxArray(Foreign):
    pass


@pytest.fixture(autouse=True)
def libraries(monkeypatch):
    torch = SimpleNamespace(Tensor=Tensor, cuda=SimpleNamespace(device=Gpus.select))
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=CupyArray))
    monkeypatch.setitem(sys.modules, "jax", SimpleNamespace(Array=JaxArray))


def routes(*functions):
    """The interface exists only on a GPU."""
    marked = [pytest.param(function, marks=pytest.mark.gpu) for function in functions]
    return pytest.mark.parametrize("take", [ga.from_dlpack, *marked])


@routes(ga.asarray, ga.array, lambda t: ga.zeros(4) + t, lambda t: ga.asarray([t])[0])
def test_a_view_keeps_its_sign(take):
    x = ga.asarray(HOST)
    assert_same(take(Tensor(x.imag, negated=True)), -HOST.imag)
    assert_same(take(Tensor(x, conjugated=True)), HOST.conj())


@routes(ga.asarray)
def test_a_negated_view_swallows_no_write(take):
    tensor = Tensor(ga.asarray(HOST), negated=True)
    with pytest.raises(ValueError, match="read-only"):
        take(tensor)[0] = 0
    with pytest.raises(ValueError, match="resolve_neg"):
        take(tensor, copy=False)
    take(tensor, copy=True)[0] = 0
    assert_same(tensor.array, HOST)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", [Tensor, CupyArray])
@routes(ga.asarray)
def test_the_source_need_not_be_on_its_librarys_current_gpu(take, kind):
    x = ga.asarray(HOST)
    take(kind(x))[...] = 0
    assert_same(x, np.zeros_like(HOST))
    assert Gpus.current is None


def test_jax_memory_is_read_only():
    x = ga.from_dlpack(JaxArray(ga.asarray(HOST)))
    with pytest.raises(ValueError, match="read-only"):
        x += 1
    assert_same(x, HOST)
