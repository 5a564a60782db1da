"""A graph's tasks as Graphviz text, and as a picture."""

from __future__ import annotations

from collections.abc import Sequence


def _quoted(text: str) -> str:
    """A DOT string that shows as this text. Graphviz reads entities and backslashes in labels."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return '"' + printable.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"') + '"'


def to_dot(name: str, tasks: Sequence[tuple[str, Sequence[int]]]) -> str:
    lines = ["digraph {", f"  label={_quoted(name)};", "  node [shape=box];"]
    for number, (label, needs) in enumerate(tasks):
        shape = ", shape=ellipse" if label in ("upload", "download") else ""
        lines.append(f"  task{number} [label={_quoted(label)}{shape}];")
        lines.extend(f"  task{need} -> task{number};" for need in sorted(needs))
    return "\n".join([*lines, "}", ""])


def to_svg(dot: str) -> str | None:
    """None if Graphviz is missing, fails, or takes long."""
    import subprocess

    try:
        drawn = subprocess.run(
            ["dot", "-Tsvg"], input=dot.encode(), capture_output=True, timeout=10, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return drawn.stdout.decode()
