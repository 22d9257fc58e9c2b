"""A trained pipeline, from audio to class scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from detoclass.data.audio import live_channels, resample
from detoclass.data.clip import Clip
from detoclass.errors import DetoclassError, check_number
from detoclass.metrics import average_signals
from detoclass.pipeline.classifier import class_scores
from detoclass.pipeline.features import Encoder, extract
from detoclass.pipeline.novelty import novelty
from detoclass.preprocessing.base import Preprocessing
from detoclass.segmentation.methods import Peak
from detoclass.segmentation.segment import Segmentation


@dataclass(frozen=True)
class Cut:
    """How the training clips lay around their onsets, so that new events can be cut alike.

    An event ran from `before_s` before its onset to `after_s` after it, with this much context
    beyond each bound. All four are medians.
    """

    before_s: float
    after_s: float
    context_before_s: float
    context_after_s: float

    @classmethod
    def of(cls, clips: Iterable[Clip]) -> Self:
        spans = []
        for clip in clips:
            onset = Peak()(clip).start
            beyond = clip.samples.shape[1] - clip.end
            samples = [onset - clip.start, clip.end - onset, clip.start, beyond]
            spans.append(np.array(samples) / clip.rate)
        return cls(*np.median(spans, axis=0).tolist())


@dataclass(frozen=True)
class Model:
    """`accuracy` is the normalized accuracy that cross-validation under `split` gave.

    `reference` holds the training feature vectors, against which novelty is measured.
    `training_digests` has two for each training signature: of its event, and of its whole clip.
    """

    classes: tuple[str, ...]
    segmentation: Segmentation
    encoder: Encoder
    classifier: BaseEstimator
    accuracy: float
    split: str
    simulated: bool
    cut: Cut
    training_digests: frozenset[str]
    reference: np.ndarray
    novelty_threshold: float

    @property
    def rate(self) -> float:
        return self.encoder.rate

    @property
    def preprocessing(self) -> Preprocessing:
        return self.encoder.preprocessing

    @property
    def top_frequency(self) -> float:
        return self.preprocessing.top_frequency(self.rate)

    def check_rate(self, rate: float, name: str) -> None:
        """Refuse audio `name` if its rate cannot hold the bands that the model listens to."""
        if rate < min(2 * self.top_frequency, self.rate):
            raise DetoclassError(
                f"{name} is sampled at {rate:g} Hz, too low for a model that listens up to "
                f"{self.top_frequency:.0f} Hz. Train one with data.sample_rate={rate:g}."
            )

    def features(self, clips: Sequence[Clip]) -> tuple[np.ndarray, np.ndarray]:
        """The feature vector of every signal, and the position in `clips` of its signature."""
        (extracted,) = extract(clips, [(self.segmentation, self.preprocessing)], self.rate)
        signatures = np.repeat(np.arange(len(clips)), [len(clip.samples) for clip in clips])
        return self.encoder(extracted), signatures

    def scores(self, clips: Sequence[Clip]) -> np.ndarray:
        """Class scores (signatures, C) of clips at the model's rate, averaged over signals."""
        X, signatures = self.features(clips)
        return average_signals(class_scores(self.classifier, X), signatures)[0]

    def novelty(self, clips: Sequence[Clip]) -> np.ndarray:
        """Above `novelty_threshold`, a signature is unlike anything in training."""
        return novelty(*self.features(clips), self.reference)

    def classify(
        self, samples: ArrayLike, rate: float, onset_s: float | None = None
    ) -> tuple[str, dict[str, float]]:
        """The class and scores of one signature, given as (time,) or (signals, time)."""
        signals = np.atleast_2d(np.asarray(samples, dtype=np.float32))
        if signals.ndim > 2 or len(signals) > signals.shape[1] or not np.isfinite(signals).all():
            raise DetoclassError(
                f"The samples have shape {np.shape(samples)}. Pass finite values, shaped (time,) "
                "or (signals, time); what soundfile reads needs transposing."
            )
        check_number("rate", rate, 0, above=True)
        self.check_rate(rate, "The audio")
        signals = signals[live_channels(signals)]
        if not len(signals):
            raise DetoclassError("The audio is silent, so there is nothing to classify.")
        if rate != self.rate:
            signals = resample(signals, rate, self.rate)
        length, onset = signals.shape[1], None
        if onset_s is not None:
            check_number("onset_s", onset_s, 0, length / self.rate)
            onset = min(round(onset_s * self.rate), length - 1)
        (scores,) = self.scores([Clip(signals, self.rate, 0, length, onset)])
        return self.classes[scores.argmax()], dict(zip(self.classes, scores.tolist(), strict=True))
