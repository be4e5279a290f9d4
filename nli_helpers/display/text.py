"""Putting words on a page so that they stay words."""

import html

# Jupyter would otherwise typeset whatever stands between two dollar signs.
NO_MATHS = "tex2jax_ignore mathjax_ignore"


def paragraph(text: object, style: str = "") -> str:
    return f'<p class="{NO_MATHS}" style="{style}">{html.escape(str(text))}</p>'


def as_cell_text(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
