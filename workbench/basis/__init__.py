"""Basis functions φ(x) (Bishop 3.1). φ₀ = 1 comes first, then rising order."""

from workbench.basis.base import Basis
from workbench.basis.custom import Custom
from workbench.basis.fourier import Fourier
from workbench.basis.local import Gaussian, Sigmoid
from workbench.basis.polynomial import Linear, Polynomial

__all__ = ["Basis", "Custom", "Fourier", "Gaussian", "Linear", "Polynomial", "Sigmoid"]
