"""Putting words on a page so that they stay words."""

import html

# Jupyter would otherwise typeset whatever stands between two dollar signs.
NO_MATHS = "tex2jax_ignore mathjax_ignore"


def paragraph(text: object, style: str = "") -> str:
    return f'<p class="{NO_MATHS}" style="{style}">{html.escape(str(text))}</p>'


STILL = paragraph("In JupyterLab, this is a widget that you can use.", "font-size: smaller")


def as_cell_text(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    value = value.replace("\r", "\n")  # the csv module would not quote it, and it starts a row
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
