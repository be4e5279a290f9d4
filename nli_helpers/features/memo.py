"""Streams and counts kept in memory, so that a corpus is counted once however often it is split."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import psutil

Value = TypeVar("Value")

_BUDGET = 0.15 * psutil.virtual_memory().total
_OVERHEAD = 1_000_000  # bytes charged for each entry, so that small ones cannot pile up
_values: OrderedDict[Hashable, Any] = OrderedDict()
_locks: dict[Hashable, threading.Lock] = {}
_bookkeeping = threading.Lock()
_held = 0


def memoised(key: Hashable, compute: Callable[[], Value]) -> Value:
    """The value for `key`, which has `nbytes`. Threads that want the same one wait for it."""
    global _held
    with _bookkeeping:
        lock = _locks.setdefault(key, threading.Lock())
    with lock:
        value: Any = _values.get(key)
        if value is None:
            value = compute()
        with _bookkeeping:
            if key not in _values:
                _values[key] = value
                _held += value.nbytes + _OVERHEAD
            _values.move_to_end(key)
            while _held > _BUDGET:
                oldest, forgotten = _values.popitem(last=False)
                _held -= forgotten.nbytes + _OVERHEAD
                _locks.pop(oldest, None)
    return value
