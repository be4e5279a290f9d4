"""Fits in other processes, for estimators that cannot share one."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from nli_helpers.cache import Arrays
from nli_helpers.models.fitting import Fit, fit_and_score
from nli_helpers.parallel import on_one_core


@contextmanager
def process_fits(workers: int) -> Iterator[Fit]:
    """A stand-in for `fit_and_score`. Unlike Python's own, loky's workers rerun no script."""
    pool = ProcessPoolExecutor(workers)

    def fit(*job: Any) -> Arrays:
        outcome, warned = pool.submit(_fit, *job).result()
        for warning in warned:
            warnings.warn(warning, stacklevel=1)
        return outcome

    try:
        yield fit
    finally:
        pool.shutdown(kill_workers=True)


def _fit(*job: Any) -> tuple[Arrays, list[Any]]:
    with on_one_core(), warnings.catch_warnings(record=True) as warned:
        return fit_and_score(*job), [warning.message for warning in warned]
