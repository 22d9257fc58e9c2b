"""Is one model less sensitive to preprocessing? Eq. 17 and the mixed model of section 6.3."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize

from detoclass.analysis.linear import Factors, LinearModel
from detoclass.analysis.samples import VarianceRatio, f_test
from detoclass.errors import check_choice

RESIDUAL_DF = ("n-p", "n-1")


@dataclass(frozen=True)
class MixedModel:
    """Acc = α_p + β_h + ε. `alpha` and `beta` are keyed by the levels of their combination."""

    var_h: float
    var_residual: float
    reml_criterion: float
    alpha: dict[tuple[str, ...], float]
    beta: dict[tuple[str, ...], float]
    residuals: np.ndarray


def residuals(
    table: pd.DataFrame, response: str, hyperparameters: Sequence[str]
) -> tuple[np.ndarray, int]:
    """ε of eq. 17, and the number of hyperparameter combinations whose means β_h were fitted."""
    cells = Factors(table).cells(tuple(hyperparameters))
    values = table[response].to_numpy(float)
    return values - cells.means(values)[cells.of_row], len(cells)


def variance_ratio(
    numerator: pd.DataFrame,
    denominator: pd.DataFrame,
    response: str,
    hyperparameters: Sequence[str],
    residual_df: str = "n-p",
    level: float = 0.95,
) -> VarianceRatio:
    """The F-test on two models' residuals from eq. 17. `n-p` is footnote 10's count."""
    check_choice("residual_df", residual_df, RESIDUAL_DF)
    x, x_means = residuals(numerator, response, hyperparameters)
    y, y_means = residuals(denominator, response, hyperparameters)
    return f_test(x, y, level, (x_means, y_means) if residual_df == "n-p" else (1, 1))


def mixed_model(
    table: pd.DataFrame, response: str, fixed: Sequence[str], random: Sequence[str]
) -> MixedModel | None:
    """The REML fit, with a mean for each combination of `fixed` and an intercept for `random`.

    None where the table cannot tell the two variances apart. With the fixed means projected out,
    the criterion is a function of θ = var_h / var_residual alone, through the eigenvalues of the
    random term's information matrix.
    """
    p, h = tuple(fixed), tuple(random)
    model = LinearModel(table, response, [p, h])
    adjusted = model.adjust([h], [p])
    if not adjusted.df or math.isnan(model.error_variance):
        return None
    settings, groups = model.factors.cells(p), model.factors.cells(h)
    df = len(table) - len(settings)
    information, between = adjusted.information, adjusted.totals**2 / adjusted.information

    def var_residual(theta: float) -> float:
        return float(model.sum_sq_residual + np.sum(between / (1 + theta * information))) / df

    def criterion(theta: float) -> float:
        determinants = np.log1p(theta * information).sum() + np.log(settings.counts).sum()
        return float(determinants + df * (1 + math.log(2 * math.pi * var_residual(theta))))

    start = min(range(-20, 41), key=lambda u: criterion(math.exp(u)))
    found = optimize.minimize_scalar(
        lambda u: criterion(math.exp(u)), bounds=(start - 1, start + 1), options={"xatol": 1e-10}
    )
    theta = min(0.0, math.exp(found.x), key=criterion)
    beta = adjusted.directions @ (theta * adjusted.totals / (1 + theta * information))
    rest = table[response].to_numpy(float) - beta[groups.of_row]
    alpha = settings.means(rest)
    return MixedModel(
        var_h=theta * var_residual(theta),
        var_residual=var_residual(theta),
        reml_criterion=criterion(theta),
        alpha=dict(zip(model.factors.levels(p), alpha.tolist(), strict=True)),
        beta=dict(zip(model.factors.levels(h), beta.tolist(), strict=True)),
        residuals=rest - alpha[settings.of_row],
    )
