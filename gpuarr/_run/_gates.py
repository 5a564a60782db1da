"""Connecting the gates, which any process must do before it runs rewritten code."""

from __future__ import annotations

from typing import Any

from gpuarr import _core
from gpuarr._run import _compilers, _containers, _numpy, _sides


def gate(name: str) -> Any:
    """Pickles name this, so that whoever opens one imports this module."""
    return _core.gates[name]


_core.set_hook("convert_container", _containers.convert_container)
_core.set_hook("count_holders", _containers.count_holders)
_core.set_hook("for_compiler", _compilers.for_compiler)
_core.set_hook("reduce_gate", lambda name: (gate, (name,)))
_core.set_hook("restore_containers", _containers.restore_containers)
_core.set_hook("shown_array_type", _numpy.shown_array_type)
_core.set_hook("shown_module", _numpy.shown_module)
_core.set_hook("side_of_class", _sides.side_of_class)
_core.set_hook("side_of_module", _sides.side_of_module)
