"""Importing Keras, which costs seconds and so waits until a network is needed."""

import os
import threading
from typing import Any

# Keras keeps global state while it builds and traces, so one thread does that at a time.
building = threading.RLock()


def keras_and_tensorflow() -> tuple[Any, Any]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it reorders sums, and logs that it does
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with building:
        import keras
        import tensorflow

    return keras, tensorflow
