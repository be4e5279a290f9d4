"""What the notebooks run inside: their parameters, their outputs, the runner and the report."""

from nli_helpers.workbook.run import Run

__all__ = ["Run"]
