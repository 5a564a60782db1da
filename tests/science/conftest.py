import pytest
from support import budgets

from gpuarr.scipy import _serving


@pytest.fixture
def composed(monkeypatch):
    """Device versions serve on the CPU device too. For those that need no kernel of their own."""
    monkeypatch.setattr(_serving, "is_for_scipy", lambda device, size: False)
    with budgets(small_size=0):
        yield
