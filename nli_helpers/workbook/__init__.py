"""What the notebooks run inside: their parameters, their outputs, the runner and the report."""

from typing import Any


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `nli init` does not wait for scikit-learn.
    if name == "Run":
        from nli_helpers.workbook.run import Run

        return Run
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
