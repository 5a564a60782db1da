"""Acting when another library is imported, whether that is before or after us."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _ActingLoader:
    """Stands in for a module's loader until the module runs, and then acts."""

    def __init__(self, spec: ModuleSpec, action: Callable[[], None]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._action = action

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._action()


class _Watcher:
    """A finder that finds nothing itself, but wraps the loaders of the awaited modules."""

    def __init__(self) -> None:
        self.actions: dict[str, Callable[[], None]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # It is taken out meanwhile, since another finder may ask all the others too.
        action = self.actions.pop(name, None)
        if action is None:
            return None
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec = next(filter(None, specs), None)
        finally:
            self.actions[name] = action  # a search need not lead to an import
        if spec is not None and spec.loader is not None:
            spec.loader = _ActingLoader(spec, action)  # type: ignore[assignment]
        return spec


_watcher = _Watcher()


def when_imported(name: str, action: Callable[[], None]) -> None:
    """Call `action` now if this module is imported, and otherwise as soon as it is."""
    if sys.modules.get(name) is not None:
        action()
        return
    _watcher.actions[name] = action
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
