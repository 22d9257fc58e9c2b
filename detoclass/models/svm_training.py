"""Train the machines of a scheme: on inner folds to score candidates, then on all signals."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from detoclass.metrics import average_signals, confusion_matrix, normalized_accuracy
from detoclass.models.svm_kernel import Kernel, KernelRows
from detoclass.models.svm_machine import Machine, Problem, train
from detoclass.models.svm_multiclass import Scheme

Candidate = dict[str, Any]


class Trainer:
    """One training set, whose Gram matrix all candidates, folds and machines share.

    `fold` gives the inner fold in which each signal is held out, or −1. `class_weights` maps the
    codes of a training part to the weight of each class.
    """

    def __init__(
        self,
        X: np.ndarray,
        codes: np.ndarray,
        scheme: Scheme,
        class_weights: Callable[[np.ndarray], np.ndarray],
        fold: np.ndarray,
        signatures: np.ndarray,
    ) -> None:
        self._rows = KernelRows(X)
        self._codes, self._scheme, self._class_weights = codes, scheme, class_weights
        self._tested = np.flatnonzero(fold >= 0)
        self._signatures = signatures[self._tested]
        self._folds = [
            (np.flatnonzero(fold == k), self._problems(fold != k)) for k in range(fold.max() + 1)
        ]
        self._solved: list[tuple[Candidate, list[Machine]]] = []
        self.unconverged = 0

    def cross_validate(self, candidates: list[Candidate]) -> list[float]:
        """The normalized accuracy of each candidate's pooled inner predictions of signatures."""
        by_kernel = defaultdict(list)
        for candidate in candidates:
            by_kernel[Kernel.of(candidate)].append(candidate)
        accuracy = {}
        for kernel, path in by_kernel.items():
            path.sort(key=lambda candidate: candidate["C"])
            for candidate, scores in zip(path, self._held_out_scores(kernel, path), strict=True):
                accuracy[kernel, candidate["C"]] = self._accuracy(scores)
        return [accuracy[Kernel.of(candidate), candidate["C"]] for candidate in candidates]

    def refit(self, candidate: Candidate) -> list[tuple[Problem, Machine]]:
        """Step 4: each machine on the whole training set."""
        self._rows.use(Kernel.of(candidate))
        problems = self._problems(np.ones(len(self._codes), dtype=bool))
        return [(problem, train(self._rows, problem, candidate["C"])[0]) for problem in problems]

    def _problems(self, training: np.ndarray) -> list[Problem]:
        codes = self._codes
        weights = self._class_weights(codes[training])
        problems = []
        for positive, negative in self._scheme.sides:
            involved = True if negative is None else (codes == positive) | (codes == negative)
            members = np.flatnonzero(training & involved)
            y = np.where(codes[members] == positive, 1.0, -1.0)
            problems.append(Problem(members, y, weights[codes[members]]))
        return problems

    def _held_out_scores(self, kernel: Kernel, path: list[Candidate]) -> np.ndarray:
        """Scores (candidates, signals, C) along rising C, each machine starting from the last."""
        self._rows.use(kernel)
        scores = np.zeros((len(path), len(self._codes), self._scheme.n_classes))
        starts = iter(self._nearest_solved(path[0]))
        solved: list[list[Machine]] = [[] for _ in path]
        for held_out, problems in self._folds:
            f = np.empty((len(path), len(problems), len(held_out)))
            for index, problem in enumerate(problems):
                machine, outputs = next(starts, None), None
                for step, candidate in enumerate(path):
                    machine, outputs = train(self._rows, problem, candidate["C"], machine, outputs)
                    solved[step].append(machine)
                    self.unconverged += not machine.converged
                    f[step, index] = outputs[held_out] + machine.intercept
            scores[:, held_out] = [self._scheme.scores(of_candidate.T) for of_candidate in f]
        self._solved += zip(path, solved, strict=True)
        return scores

    def _nearest_solved(self, candidate: Candidate) -> list[Machine]:
        def distance(solved: tuple[Candidate, list[Machine]]) -> float:
            other = solved[0]
            return (
                abs(np.log10(candidate["C"] / other["C"]))
                + 1.1 * abs(np.log10(candidate.get("gamma", 1) / other.get("gamma", 1)))
                + 2 * abs(candidate.get("degree", 1) - other.get("degree", 1))
                + abs(np.log10((10 + candidate.get("coef0", 0)) / (10 + other.get("coef0", 0))))
            )

        return min(self._solved, key=distance)[1] if self._solved else []

    def _accuracy(self, scores: np.ndarray) -> float:
        means, first = average_signals(scores[self._tested], self._signatures)
        true = self._codes[self._tested[first]]
        return normalized_accuracy(confusion_matrix(true, means.argmax(axis=1), means.shape[1]))
