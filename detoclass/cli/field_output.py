"""What `detoclass predict` and `detoclass detect` both print."""

from typing import Any

import numpy as np
import pandas as pd

from detoclass.cli.terminal import say, show_table
from detoclass.metrics import recalls


def show_rows(table: pd.DataFrame) -> None:
    # A rich table of thousands of rows would take seconds.
    say(table.to_string(index=False, float_format="{:.3f}".format, na_rep="") + "\n")


def show_counts(predicted: pd.Series) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in predicted.value_counts().items())


def show_accuracy(facts: dict[str, Any], title: str = "Labelled clips") -> None:
    if "confusion" not in facts:
        return
    classes, confusion = facts["classes"], np.array(facts["confusion"])
    rows = [
        [name, *counts, f"{recall:.1%}"]
        for name, counts, recall in zip(classes, confusion, recalls(confusion), strict=True)
        if counts.any()
    ]
    show_table(pd.DataFrame(rows, columns=["true \\ predicted", *classes, "recall"]), title)
    part = f" (over the {len(rows)} of {len(classes)} classes present)" * (len(rows) < len(classes))
    say(f"\nNormalized accuracy: {facts['accuracy']:.1%}{part}", bold=True)
