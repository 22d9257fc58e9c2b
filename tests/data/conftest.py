import numpy as np
import pytest
import soundfile


@pytest.fixture
def sound(tmp_path):
    """Write seeded noise, or the given (channels, time) samples, and return what was written."""
    rng = np.random.default_rng(0)

    def write(name, samples=None, rate=1000, frames=1000, channels=1, **options):
        if samples is None:
            samples = rng.integers(-8000, 8000, (channels, frames)) / 32768
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.transpose(samples), rate, **options)
        return np.asarray(samples, dtype=np.float32)

    return write


@pytest.fixture
def csv_file(tmp_path):
    def write(*lines, name="manifest.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write
