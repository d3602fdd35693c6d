"""Holding a command to AVX2, which is all that most laptops have, by each library's own environment variable.

ONNX Runtime has no such variable, so a command that uses the `large` model must not be reported as AVX2.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.measuring import Command, measure

_FLAGS = Path("/proc/cpuinfo").read_text().split()
HAS_AVX2, HAS_AVX512 = "avx2" in _FLAGS, "avx512bw" in _FLAGS

_AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    # NumPy 2.4 renamed these. Each version ignores the names that it does not know.
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ",
}

_PROBE = """
import importlib.util, json, sys, numpy, scipy.linalg, threadpoolctl
core = (numpy._core if numpy.__version__ >= "2" else numpy.core)._multiarray_umath
found = {"NumPy": [name for name in core.__cpu_dispatch__ if core.__cpu_features__[name]][-1:]}
found["BLAS"] = [str(p.get("architecture")) for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"]
if importlib.util.find_spec("numba"):
    from numba.core.registry import cpu_target
    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    found["Numba"] = [name, *(f for f in features.split(",") if f.startswith(("+avx512", "+avxvnni")))]
print(json.dumps(found), file=sys.stderr)
"""
_ALLOWED = {"NumPy": {"X86_V3", "AVX2"}, "BLAS": {"Haswell"}, "Numba": {"haswell"}}


def on_avx2(command: Command) -> Command:
    """Unchanged on a processor that lacks AVX2."""
    return replace(command, environment={**_AVX2, **command.environment}) if HAS_AVX2 else command


def verify(python: Path = Path(sys.executable)) -> None:
    """Ask the libraries in this Python's environment which kernels they chose. Exits if any went past AVX2."""
    if not HAS_AVX2:
        return
    said = measure(on_avx2(Command([python, "-c", _PROBE], inspect=lambda _, said: said))).note
    found = json.loads(said.splitlines()[-1])
    print(f"Kernels of {python}: {found}", file=sys.stderr)
    if any(not chosen or set(chosen) - _ALLOWED[library] for library, chosen in found.items()):
        raise SystemExit("These libraries could not be held to AVX2.")
