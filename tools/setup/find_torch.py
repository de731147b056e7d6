"""Prints this Python's PyTorch: its folder, version and CUDA version. The set-up, CMake and the program all run this.

PyTorch is not imported, which takes seconds.
"""

import sys

# Nothing in the working directory may be imported, or taken for PyTorch.
sys.path[:] = filter(None, sys.path)

import importlib.util  # noqa: E402
import runpy  # noqa: E402

spec = importlib.util.find_spec("torch")
if spec is None or not spec.submodule_search_locations:
    sys.exit(1)
folder = spec.submodule_search_locations[0]
values = runpy.run_path(f"{folder}/version.py")
print(folder, values["__version__"], values.get("cuda") or "", sep="\n")
