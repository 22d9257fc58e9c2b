"""Experiments on classifying short impulsive sounds from few, correlated recordings.

The names below load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "DRBMClassifier": "models.drbm",
    "DetoclassError": "errors",
    "GaussianClassifier": "models.gaussian",
    "SVMClassifier": "models.svm",
    "Study": "study.store",
    "check_dataset": "field.check",
    "cross_validate": "evaluation.experiment",
    "detect": "field.detect",
    "load_dataset": "data.dataset",
    "load_model": "pipeline.store",
    "predict": "field.predict",
    "train": "study.runner",
    "write_report": "report.publish",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
