"""The report's sections, in order."""

from detoclass.analysis.results import Analysis
from detoclass.report import on_models, on_recordings, on_settings
from detoclass.report.document import Section
from detoclass.report.sources import Sources
from detoclass.report.wording import Wording


def sections(analysis: Analysis, sources: Sources, words: Wording) -> list[Section]:
    effects = list(on_settings.effects(analysis, words))
    if not analysis.standings:
        return [Section("Which factors matter", effects)]
    return [
        Section("Best results", list(on_models.best_results(analysis, words))),
        Section("Models compared", list(on_models.comparison(analysis, words))),
        Section("Which settings matter", effects),
        Section("Preprocessing", list(on_settings.preprocessing(analysis, words))),
        Section("Sensitivity", list(on_models.sensitivity(analysis, words))),
        Section("The leak", list(on_recordings.leak(analysis, words))),
        Section("More recordings", list(on_recordings.learning(analysis, words))),
        Section("Errors", list(on_recordings.errors(analysis, words))),
        Section("Waveforms", list(on_recordings.waveforms(analysis, sources))),
    ]
