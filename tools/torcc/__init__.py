"""Makes Hamiltonians for the torcc coupled-cluster program, and reports on its runs."""

__version__ = "0.1.0"

from torcc.errors import InputError
from torcc.from_psi4 import export_psi4
from torcc.from_pyscf import export_pyscf

__all__ = ["InputError", "__version__", "export_psi4", "export_pyscf"]
