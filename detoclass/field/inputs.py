"""What `predict`, `detect` and `segment` are pointed at: recordings, a model, places to write."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from detoclass.data.audio import AUDIO_SUFFIXES, find_audio
from detoclass.errors import DetoclassError
from detoclass.files import check_output

if TYPE_CHECKING:
    from detoclass.pipeline.model import Model

Location = str | Path
Locations = Location | Sequence[Location]


def as_path(key: str, value: Location) -> Path:
    """The path given as setting `key`."""
    if not isinstance(value, str | Path) or value == "":
        raise DetoclassError(f"{key}={value} is not a path. Name a file or folder.")
    return Path(os.path.expanduser(value))  # noqa: PTH111  (Path.expanduser raises on ~nobody)


def list_recordings(given: Locations) -> list[Path]:
    """The audio files that files, folders and patterns such as `night/*.wav` stand for."""
    files: list[Path] = []
    for each in [given] if isinstance(given, str | Path) else given:
        path = as_path("input", each)
        # Path.glob takes no absolute pattern.
        matches = [path] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        found: list[Path] = []
        for match in sorted(map(Path, matches)):
            if match.is_dir():
                found += find_audio(match)
            elif match == path or match.suffix.lower() in AUDIO_SUFFIXES:
                found.append(match)
        if not found:
            raise DetoclassError(f"{path} does not exist and matches no audio. Check `input`.")
        files += found
    if not files:
        raise DetoclassError("input is empty. Name a recording or a folder of them.")
    return list(dict.fromkeys(files))


def open_model(model: "Model | Location", trusted: Sequence[str]) -> "Model":
    """A loaded model as it is, or the one saved in a folder."""
    from detoclass.pipeline.model import Model
    from detoclass.pipeline.store import load_model

    if isinstance(model, Model):
        return model
    names = [trusted] if isinstance(trusted, str) else trusted
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise DetoclassError(f"trusted={trusted} is not valid. Use 'trusted=[module.Class]'.")
    return load_model(as_path("model", model), names)


def true_rate(header: float, model: "Model | None") -> float:
    """A header holds whole rates only, so one that is the model's, rounded, is the model's."""
    return model.rate if model is not None and abs(header - model.rate) < 1 else header


def rounded_header_note(header: float, rate: float) -> str:
    return (
        f"A header that says {header:.10g} Hz was read as the model's {rate:.10g} Hz, which no "
        f"header can hold. If it is exact, add sample_rate={header:.10g}."
    )


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Before any work, refuse to write over an input, another output or somebody else's file."""
    taken = {os.path.realpath(path) for path in inputs}
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise DetoclassError(
                f"{path} is an input or another output of this command. Choose another place."
            )
        taken.add(os.path.realpath(path))
        if not (folder := next(up for up in path.absolute().parents if up.exists())).is_dir():
            raise DetoclassError(f"{folder} is a file, so {path} cannot go in it. Choose another.")
        check_output(path)


def path_from(folder: Path, file: Path) -> str:
    """How a manifest in `folder` names `file`: relative, unless they share no folder."""
    folder, file = folder.resolve(), file.parent.resolve() / file.name
    if len(folder.parts) > 1 and folder.parts[:2] != file.parts[:2]:
        return file.as_posix()
    return Path(os.path.relpath(file, folder)).as_posix()
