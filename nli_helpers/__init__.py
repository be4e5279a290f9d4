"""Native Language Identification: tell a writer's first language from an essay."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nli_helpers import systems
    from nli_helpers.corpus import load_corpus
    from nli_helpers.experiments import evaluate

__all__ = ["evaluate", "load_corpus", "systems"]

_HOMES = {"evaluate": "experiments", "load_corpus": "corpus"}
_STAGES = ("corpus", "features", "preprocessors", "models", "systems", "experiments", "display")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `nli --help` does not wait for scikit-learn.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _STAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
