"""A table as LaTeX, for \\input in a document that loads array, booktabs and longtable."""

import re

from detoclass.report.document import Table

_ROWS_ON_A_PAGE = 40
_WIDE_TEXT = 36
_WRAPPING = r">{\raggedright\arraybackslash}p{0.42\linewidth}"
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "−": "$-$",
        "\n": " ",
    }
)


def escape(text: str) -> str:
    """`text` as it is typed: no commands, and no hyphens run together into a dash."""
    return re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES))


def as_latex(table: Table, stamp: str = "") -> str:
    cells = table.cells
    columns = "r" * (cells.shape[1] - table.labels)
    for position in reversed(range(table.labels)):
        is_wide = any(len(text) > _WIDE_TEXT and " " in text for text in cells.iloc[:, position])
        columns = (_WRAPPING if is_wide else "l") + columns
    header, *body = (
        " & ".join(escape(str(cell)) for cell in row) + r" \\"
        for row in (cells.columns, *cells.itertuples(index=False))
    )
    caption = " ".join(filter(None, [f"{table.caption}.", table.note, stamp and f"({stamp})"]))
    caption = rf"\caption{{{escape(caption)}}}"
    head = [r"\toprule", header, r"\midrule"]
    if len(body) > _ROWS_ON_A_PAGE:
        lines = [rf"\begin{{longtable}}{{{columns}}}", rf"{caption} \\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}"]
        lines = [r"\begingroup\footnotesize", *lines, r"\endgroup"]
    else:
        lines = [r"\begin{table}[htbp]", r"\centering\footnotesize", caption, r"\smallskip"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *body, r"\bottomrule"]
        lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join([r"% Needs \usepackage{array,booktabs,longtable}", *lines, ""])
