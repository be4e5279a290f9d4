"""Streams and counts kept in memory, so that a corpus is counted once however often it is split."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import psutil

Value = TypeVar("Value")

_BUDGET = 0.15 * psutil.virtual_memory().total
_MAX_ENTRIES = 200
_values: OrderedDict[Hashable, Any] = OrderedDict()
_locks: dict[Hashable, threading.Lock] = {}
_bookkeeping = threading.Lock()


def memoised(key: Hashable, compute: Callable[[], Value]) -> Value:
    """The value for `key`, which has `nbytes`. Threads that want the same one wait for it."""
    with _bookkeeping:
        lock = _locks.setdefault(key, threading.Lock())
    with lock:
        value = _values.get(key)
        if value is None:
            value = compute()
        with _bookkeeping:
            _values[key] = value
            _values.move_to_end(key)
            while _values and (
                len(_values) > _MAX_ENTRIES or sum(v.nbytes for v in _values.values()) > _BUDGET
            ):
                _locks.pop(_values.popitem(last=False)[0], None)
    return value


def forget() -> None:
    """Free the memory."""
    with _bookkeeping:
        _values.clear()
