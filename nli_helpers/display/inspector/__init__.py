"""From a cell of the confusion matrix to its essays, and to the reasons."""

from collections.abc import Mapping
from typing import Any

from nli_helpers.display.inspector.highlighting import evidence_html
from nli_helpers.display.inspector.static import static_form
from nli_helpers.errors import NLIError
from nli_helpers.experiments import Result
from nli_helpers.experiments.result import key_name
from nli_helpers.progress import in_live_notebook

__all__ = ["evidence_html", "inspect"]


def inspect(results: Result | Mapping[Any, Result]) -> None:
    """Show the inspector for one result, or for several by name.

    Where no person is at the notebook, a figure and the largest confusions stand in its place.
    They are saved with a live notebook too, hidden for as long as the inspector shows.
    """
    from IPython.display import display

    named = _by_name(results)
    outputs = static_form(named)
    if in_live_notebook():
        from nli_helpers.display.inspector.widget import Inspector

        display(Inspector(named))
    display(*outputs)


def _by_name(results: Any) -> list[tuple[str, Result]]:
    if isinstance(results, Result):
        return [(results.name, results)]
    values = list(results.values()) if isinstance(results, Mapping) else []
    if not values or not all(isinstance(value, Result) for value in values):
        raise NLIError("The inspector takes a result of `evaluate`, or a dict of them by name.")
    return [(key_name(key), result) for key, result in results.items()]
