"""`detoclass synth`: write the simulated dataset."""

from pathlib import Path

from detoclass.cli.terminal import say
from detoclass.data.simulator import MANIFEST, RATE, write_simulation
from detoclass.errors import DetoclassError
from detoclass.files import check_output


def run(config: dict) -> int:
    data = config["data"]
    folder = Path(config["out"])
    if folder.exists() and not folder.is_dir():
        raise DetoclassError(
            f"{folder} is a file, and a folder is to go there. Choose another `out`."
        )
    # The manifest is written last, but somebody else's must stop us before any audio is.
    check_output(folder / MANIFEST)
    manifest = write_simulation(folder, data["size"], data["seed"])
    say(f"Wrote {data['size']} simulated signatures (4 microphones, {RATE} Hz) and {manifest}")
    return 0
