"""The Keras part of a perceptron: everything after the first layer's weighted sum."""

import threading
from typing import Any

import numpy as np

from nli_helpers.models.backend import building, keras_and_tensorflow

_of_thread = threading.local()


def head_for(widths: tuple[int, ...], activation: str) -> "Head":
    """This thread's head for an architecture. It is kept, as tracing outlasts many a fit."""
    heads = vars(_of_thread).setdefault("heads", {})
    if (widths, activation) not in heads:
        with building:
            heads[widths, activation] = Head(widths, activation)
    return heads[widths, activation]


class Head:
    """`widths` are those of all layers, from the first to the softmax."""

    def __init__(self, widths: tuple[int, ...], activation: str) -> None:
        keras, tf = keras_and_tensorflow()
        layers = [keras.Input(widths[:1]), keras.layers.Identity()]
        for width in widths[1:]:
            layers += [keras.layers.Activation(activation), keras.layers.Dense(width)]
        self.model = model = keras.Sequential(layers)
        self._optimizer = optimizer = keras.optimizers.Adam()
        optimizer.build(model.trainable_variables)
        cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

        def learn(sums: Any, classes: Any) -> Any:
            with tf.GradientTape() as tape:
                tape.watch(sums)
                logits = model(sums)
                loss = cross_entropy(classes, logits)
            to_sums, to_weights = tape.gradient(loss, (sums, model.trainable_variables))
            if to_weights:
                optimizer.apply(to_weights)
            return to_sums, logits, loss

        def slope(sums: Any, direction: Any) -> Any:
            with tf.GradientTape() as tape:
                tape.watch(sums)
                target = tf.nn.softmax(model(sums)) * direction
            return tape.gradient(target, sums)

        def traced(function: Any, *more: Any) -> Any:
            sums = tf.TensorSpec((None, widths[0]))
            return tf.function(function, autograph=False).get_concrete_function(sums, *more)

        self._tensor = tf.constant
        self._learn = traced(learn, tf.TensorSpec((None,), tf.int64))
        self._slope = traced(slope, tf.TensorSpec((None, widths[-1])))
        self._probabilities = traced(lambda sums: tf.nn.softmax(model(sums)))

    def start(self, weights: list[np.ndarray], learning_rate: float) -> None:
        """Forget the last fit."""
        self.model.set_weights(weights)
        for variable in self._optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        self._optimizer.learning_rate = learning_rate

    def learn(self, sums: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
        """One Adam step. Returns the gradient for `sums`, the logits and the loss."""
        return [out.numpy() for out in self._learn(self._tensor(sums), self._tensor(classes))]

    def probabilities(self, weights: list[np.ndarray], sums: np.ndarray) -> np.ndarray:
        self.model.set_weights(weights)
        return self._probabilities(self._tensor(sums)).numpy()

    def slope(
        self, weights: list[np.ndarray], sums: np.ndarray, direction: np.ndarray
    ) -> np.ndarray:
        """The gradient for `sums` of the probabilities, each row's weighted by its `direction`."""
        self.model.set_weights(weights)
        return self._slope(self._tensor(sums), self._tensor(direction)).numpy()
