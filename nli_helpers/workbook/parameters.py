"""Checking what papermill passes. It only warns of a misspelt name, and `false` stays a string."""

import ast
from collections.abc import Collection
from typing import Any

from IPython import get_ipython

from nli_helpers.errors import as_flag, unknown

FLAGS = ("full_grid", "accept_licence")
_INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds


def assigned_names(source: str) -> list[str]:
    assignments = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    return [target.id for a in assignments for target in a.targets if isinstance(target, ast.Name)]


def refuse_undeclared(declared: Collection[str]) -> None:
    """Stop if papermill gave this notebook a parameter that it does not have."""
    shell = get_ipython()
    for cell in shell.user_ns["In"] if shell else ():
        for name in assigned_names(cell) if cell.startswith(_INJECTED) else ():
            if name not in declared:
                raise unknown("parameter", name, declared)


def from_command_line(name: str, value: str) -> Any:
    """A `-p` value. Names stay as typed, so a prompt can be 05 and a language `no`."""
    if name in FLAGS:
        return as_flag(name, value)
    if name in ("corpus", "language", "prompt", "output_dir", "split", "tagger", "scheduler"):
        return value
    try:
        return ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return value
