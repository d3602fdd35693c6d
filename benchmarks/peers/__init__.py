"""The peers' commands. Each function gives None if `install_peers.sh` has not put that peer under FEWVOX_PEERS.

The `run_*.py` scripts here run in the peers' own environments, and import nothing of fewvox.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks.measuring import Command, Inspector, last_line, measure

_HERE = Path(__file__).parent
# It must be absolute, or the links that MFA makes there lead nowhere.
_MFA_ROOT = {"MFA_ROOT_DIR": "{folder}/mfa"}


def world(*arguments: object) -> Command | None:
    return Command([sys.executable, _HERE / "run_world.py", *arguments]) if find_spec("pyworld") else None


def sprocket(*arguments: object) -> Command | None:
    python = _program("sprocket", "python")
    return python and Command([python, _HERE / "run_sprocket.py", *arguments])


def pocketsphinx(*arguments: object, inspect: Inspector = last_line) -> Command | None:
    python = _program("pocketsphinx", "python")
    return python and Command([python, _HERE / "run_pocketsphinx.py", *arguments], inspect=inspect)


def mfa(*arguments: object, inspect: Inspector | None = None) -> Command | None:
    """MFA keeps its features and database in the command's own folder, so every run starts clean."""
    program = _program("mfa", "mfa")
    if program is None:
        return None
    environment = {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}", **_MFA_ROOT}
    return Command([program, *arguments], environment, inspect)


def warm_up_mfa() -> None:
    """Let Python compile MFA, and Numba compile the parts of librosa that it reads audio with."""
    if python := _program("mfa", "python"):
        script = "import librosa.core.audio, montreal_forced_aligner.command_line.mfa"
        measure(Command([python, "-c", script], _MFA_ROOT))


def pythons() -> list[Path]:
    """Those of the installed peers that use NumPy and BLAS. PocketSphinx is plain C, built for any x86 processor."""
    return list(filter(None, (_program(peer, "python") for peer in ("mfa", "sprocket"))))


def _program(peer: str, name: str) -> Path | None:
    if "FEWVOX_PEERS" not in os.environ:
        return None
    path = Path(os.environ["FEWVOX_PEERS"]).resolve() / peer / "bin" / name
    return path if path.is_file() else None
