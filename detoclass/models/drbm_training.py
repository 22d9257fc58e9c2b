"""Epochs of DRBM training, and section 4.2's rule for how many of them to run."""

import math
from dataclasses import dataclass

import numpy as np

from detoclass.errors import DetoclassError
from detoclass.metrics import average_signals, confusion_matrix, normalized_accuracy
from detoclass.models import drbm_kernel
from detoclass.models.drbm_machine import Parameters, pack, padded, unpack

# Until the training loss is below this share of a uniform guess's, learning has not begun.
PLATEAU = 0.8
# A validation loss must fall by this much (nats) to count as progress.
PROGRESS = 0.01
# A mean training loss above this (nats) is no fit: the true class has a probability of 1e-22.
DIVERGED = 50.0
U_SCALE = 1.0
W_SCALE = 1.0


@dataclass(frozen=True)
class Recipe:
    """What to train. The weights multiply the learning rate in each term of the criterion."""

    n_hidden: int
    learning_rate: float
    disc_weight: float
    gen_weight: float
    unlabeled_weight: float
    gaussian: bool
    seed: int


@dataclass(frozen=True)
class Examples:
    """Some of the rows of one padded matrix. The labelled ones hold every class."""

    X: np.ndarray
    y: np.ndarray
    n_features: int
    labeled: np.ndarray
    unlabeled: np.ndarray
    balanced: bool

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, unlabeled: np.ndarray, balanced: bool) -> "Examples":
        n, n_features = X.shape
        rows = padded(n + len(unlabeled), n_features)
        rows[:n, :n_features], rows[n:, :n_features] = X, unlabeled
        labels = np.append(y, np.full(len(unlabeled), drbm_kernel.UNLABELED)).astype(np.intp)
        return cls(rows, labels, n_features, np.arange(n), np.arange(n, len(rows)), balanced)

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """The weight of each of the labelled `rows`. They average 1."""
        if not self.balanced:
            return np.ones(len(rows))
        counts = np.bincount(self.y[rows])
        return len(rows) / (np.count_nonzero(counts) * counts[self.y[rows]])


def initial_parameters(recipe: Recipe, examples: Examples) -> Parameters:
    """Random W and U, with biases that make the classes equally likely at z = 0."""
    rng = np.random.default_rng(recipe.seed)
    H, n, C = recipe.n_hidden, examples.n_features, examples.y.max() + 1
    W = rng.uniform(-1, 1, (H, n)) / math.sqrt(max(H, n)) * W_SCALE
    # W's gradient is proportional to U, so a U as small as W would start on a long plateau.
    U = rng.uniform(-1, 1, (H, C)) * U_SCALE
    d = -np.logaddexp(0, U).sum(axis=0)
    return Parameters(W, U, np.ones(n), np.zeros(n), np.zeros(H), d - d.mean())


def epoch_order(examples: Examples, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A shuffle in which each row comes up, on average, as many times as its weight.

    Repeating a rare class's rows has the gradient of weighting them, without the long steps.
    """
    marks = (np.cumsum(weights) + rng.random()).astype(np.intp)
    visits = marks.copy()
    visits[1:] -= marks[:-1]
    order = np.concatenate([np.repeat(examples.labeled, visits), examples.unlabeled])
    rng.shuffle(order)
    return order


class Training:
    """One run of online descent from the initial parameters."""

    def __init__(self, recipe: Recipe, examples: Examples) -> None:
        self.recipe, self.examples, self.epochs = recipe, examples, 0
        self.machine = pack(initial_parameters(recipe, examples))
        self.weights = examples.weights(examples.labeled)
        self.rng = np.random.default_rng([recipe.seed, 1])

    def parameters(self) -> Parameters:
        views = unpack(self.machine, self.recipe.n_hidden, self.examples.n_features)
        return Parameters(*(view.copy() for view in views))

    def epoch(self) -> float:
        """Run one more epoch. Returns the mean loss of the examples as they were met."""
        recipe, examples = self.recipe, self.examples
        order = epoch_order(examples, self.weights, self.rng)
        arguments = self.machine, examples.X, examples.y, order
        if recipe.gen_weight or len(examples.unlabeled):
            keys = self.rng.integers(2**32, size=len(order), dtype=np.uint32)
            terms = recipe.disc_weight, recipe.gen_weight, recipe.unlabeled_weight
            rates = (recipe.learning_rate * np.array(terms)).astype(np.float32)
            loss = drbm_kernel.hybrid_epoch(*arguments, keys, rates, recipe.gaussian)
        else:
            loss = drbm_kernel.discriminative_epoch(*arguments, np.float32(recipe.learning_rate))
        self.epochs += 1
        loss /= len(examples.labeled)
        if not loss < DIVERGED:
            raise self.diverged()
        return loss

    def diverged(self) -> DetoclassError:
        return DetoclassError(
            f"DRBM training diverged in epoch {self.epochs} with "
            f"model.learning_rate={self.recipe.learning_rate:g}. "
            "Lower the learning rate, and scale the features to [-1, 1] if they are not."
        )

    def log_posteriors(self, rows: np.ndarray) -> np.ndarray:
        out = np.empty((len(rows), len(self.machine.U)), np.float32)
        drbm_kernel.log_posteriors(self.machine, self.examples.X, rows, out)
        if not np.isfinite(out).all():
            raise self.diverged()
        return out

    def losses(self, rows: np.ndarray) -> np.ndarray:
        """−log p(y|z) of each row."""
        return -self.log_posteriors(rows)[np.arange(len(rows)), self.examples.y[rows]]


@dataclass(frozen=True)
class Stop:
    """The epoch that did best on the held-out rows, and how long the search for it ran."""

    best_epoch: int
    accuracy: float
    target_loss: float
    epochs: int


def find_stop(
    recipe: Recipe,
    examples: Examples,
    held_out: np.ndarray,
    signatures: np.ndarray,
    patience: int,
    max_epochs: int,
) -> Stop:
    """Train on `examples` until the `held_out` rows, of these `signatures`, stop improving.

    The best epoch has the highest normalized accuracy; among equals, the lowest loss.
    """
    training = Training(recipe, examples)
    n_classes, truth = len(training.machine.U), examples.y[held_out]
    weights = examples.weights(held_out)
    shares = np.bincount(examples.y[examples.labeled], training.weights) / len(examples.labeled)
    plateau = PLATEAU * -(shares @ np.log(shares))
    best, lowest, last_progress = (-math.inf, -math.inf), math.inf, 0
    while training.epochs < min(max_epochs, last_progress + patience):
        on_plateau = training.epoch() > plateau
        log_p = training.log_posteriors(held_out)
        loss = -float(weights @ log_p[np.arange(len(truth)), truth]) / len(truth)
        scores, first = average_signals(np.exp(log_p), signatures)
        accuracy = normalized_accuracy(confusion_matrix(truth[first], scores.argmax(1), n_classes))
        if on_plateau or accuracy > best[0] or loss < lowest - PROGRESS:
            last_progress, lowest = training.epochs, min(lowest, loss)
        if (accuracy, -loss) > best:
            best, best_epoch, theta = (accuracy, -loss), training.epochs, training.parameters()
    training.machine = pack(theta)
    target = float(training.weights @ training.losses(examples.labeled)) / len(examples.labeled)
    return Stop(best_epoch, best[0], target, training.epochs)


def retrain(training: Training, stop: Stop) -> None:
    """Train until the mean loss is down to the stop's, or for twice its epochs."""
    rows, weights = training.examples.labeled, training.weights
    allowed = stop.target_loss * len(rows)
    terms = weights.copy()
    while training.epochs < 2 * stop.best_epoch:
        training.epoch()
        # No term is negative, so the largest few usually settle that the sum is still too high.
        largest_first, so_far, done = np.argsort(-terms), 0.0, 0
        while done < len(rows) and so_far <= allowed:
            part = largest_first[done : 2 * done + 128]
            terms[part] = weights[part] * training.losses(rows[part])
            so_far, done = so_far + terms[part].sum(), done + len(part)
        if so_far <= allowed:
            return
