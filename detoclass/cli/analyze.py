"""`detoclass analyze`: statistics and a report for a finished sweep."""

import textwrap

from detoclass.analysis.options import Options
from detoclass.cli.terminal import console, say, show_table
from detoclass.report.document import Gap, Report, Table
from detoclass.report.publish import write_report
from detoclass.report.wording import titled

_TABLES_IN_VIEW = 7  # after more, the findings have long scrolled away


def run(config: dict) -> int:
    results, out, where, figures = map(config.pop, ("results", "out", "where", "figures"))
    report = write_report(results, out, Options(**config), where, figures)
    _show(report)
    return 0


def _show(report: Report) -> None:
    say(report.title, bold=True)
    for note in report.notes:
        _paragraph(note)
    for findings in report.findings:
        say(f"\n{findings.title}" if findings.title else "", bold=True)
        for sentence in (findings.headline, *findings.sentences):
            _paragraph(sentence, "- ")
        if findings.command:
            say(f"- To train the best configuration:\n  {findings.command}")
    tables = 0
    for section in report.sections:
        for block in section.blocks:
            if isinstance(block, Table) and block.brief is not None:
                tables += 1
                show_table(block.brief, block.caption, block.labels)
                if left := len(block.cells) - len(block.brief):
                    say(f"({left} more in the report)")
                if block.note:
                    _paragraph(block.note)
            elif isinstance(block, Gap) and block.in_terminal:
                say()
                _paragraph(f"{block.text} {block.remedy}")
    if tables > _TABLES_IN_VIEW:
        say()
        _paragraph(titled("Again, in short", report.findings[0].title))
        _paragraph(report.findings[0].headline)
    say(f"\nWrote {report.folder / 'report.html'}, with its tables and figures beside it.")


def _paragraph(text: str, bullet: str = "") -> None:
    width = min(console().width, 100) if console().is_terminal else console().width
    say(
        textwrap.TextWrapper(
            width,
            break_long_words=False,
            break_on_hyphens=False,
            initial_indent=bullet,
            subsequent_indent=" " * len(bullet),
        ).fill(text)
    )
