import warnings

import numpy as np
from sklearn.dummy import DummyClassifier

from detoclass.pipeline.classifier import Learner


class Noisy(DummyClassifier):
    def fit(self, X, y):
        warnings.warn("It did not converge.", stacklevel=1)
        warnings.warn("A parameter will be renamed.", FutureWarning, stacklevel=1)
        return super().fit(X, y)


def test_a_fit_reports_its_warnings_but_not_deprecations():
    _, report = Learner(Noisy()).fit(np.eye(2), np.arange(2), {}, 0)
    assert report == {"warnings": ["It did not converge."]}
