"""What all kinds of kernel check and work out before the compiler sees their text."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable

_FILE_OPTIONS = ("-I", "--include-path", "-include", "--pre-include")
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_DIGRAPHS = {"<%": "{", "%>": "}"}
# Comments, numbers (which may hold apostrophes) and literals, and then what matters outside them.
_TOKENS = (
    r"""//[^\n]*|/\*.*?\*/|\b\d[\w']*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"""|(?P<mark>/\*|<%|%>|["'()\[\]{}])"""
)


def check_text(what: str, text: object) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} holds a null character")


def check_enclosed(what: str, text: str) -> None:
    """Refuse C++ that would close, or leave open, something in the source around it."""
    awaited: list[str] = []
    for token in re.finditer(_TOKENS, text.replace("\\\n", ""), re.DOTALL):
        mark = _DIGRAPHS.get(token["mark"], token["mark"])
        if mark in _BRACKETS:
            awaited.append(_BRACKETS[mark])
        elif mark is not None and (not awaited or awaited.pop() != mark):
            line = token.string.count("\n", 0, token.start()) + 1
            raise ValueError(f"{what} has an unmatched {mark!r} in line {line}")
    if awaited:
        raise ValueError(f"{what} lacks a closing {awaited[-1]!r}")


def read_options(options: Iterable[str]) -> tuple[str, ...]:
    if isinstance(options, str):
        raise TypeError(f"options must be a tuple of strings, such as ({options!r},)")
    options = tuple(options)
    for option in options:
        check_text("an option", option)
    return options


def reads_files(source: str, options: tuple[str, ...]) -> bool:
    """Whether a compile may read headers of the user's, which the cache's key cannot cover."""
    return re.search(r"#\s*include\s*(?![\s<])|#\s*include\s*<[./]", source) is not None or any(
        option.lstrip().startswith(_FILE_OPTIONS) for option in options
    )


def with_toolkit_headers(source: str, options: tuple[str, ...]) -> tuple[str, ...]:
    """The options, and the folders of NVIDIA's headers if the source may want them."""
    if re.search(r"#\s*include", source) or reads_files(source, options):
        return (*options, *_toolkit_options())
    return options


@functools.cache
def _toolkit_options() -> tuple[str, ...]:
    try:
        # Imported here because it is slow.
        from cuda.pathfinder import find_nvidia_header_directory

        folders = [find_nvidia_header_directory(name) for name in ("cudart", "cccl")]
    except (ImportError, OSError, RuntimeError):
        # The compiler's log will name any header that is missed.
        return ()
    found = dict.fromkeys(os.path.abspath(folder) for folder in folders if folder)
    return tuple(f"--include-path={folder}" for folder in found)
