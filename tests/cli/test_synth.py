import pytest

from detoclass.data.dataset import load_dataset


def test_synth_writes_the_set_that_runs_use_by_default(cli):
    result = cli("synth", "out=démo (1), a=b", "data.size=24", "data.seed=3")
    assert result.returncode == 0
    assert "24 simulated signatures" in result.stdout
    written = load_dataset("démo (1), a=b/manifest.csv")
    assert written.simulated
    assert written.rate == 1001.6
    assert written.version == load_dataset(size=24, seed=3).version


def test_synth_replaces_its_own_files(cli):
    assert cli("synth", "out=set", "data.size=20").returncode == 0
    assert cli("synth", "out=set", "data.size=20", "data.seed=1").returncode == 0
    assert load_dataset("set/manifest.csv").version == load_dataset(size=20, seed=1).version


def test_synth_writes_nothing_beside_somebody_elses_manifest(cli, tmp_path):
    mine = tmp_path / "manifest.csv"
    mine.write_text("path,label\n")
    result = cli("synth", "out=.", "data.size=20")
    assert result.returncode != 0
    assert "did not write it" in result.stderr
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "path,label\n"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.size=3", "data.size=3 is not valid"),
        ("data.sample_rate=8000", "no key data.sample_rate"),
        ("data.manifest=a.csv", "no key data.manifest"),
    ],
)
def test_synth_refuses_what_it_cannot_do(cli, tmp_path, override, message):
    result = cli("synth", "out=set", override)
    assert result.returncode != 0
    assert message in result.stderr
    assert not (tmp_path / "set").exists()
