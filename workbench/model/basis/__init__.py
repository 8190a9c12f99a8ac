"""Basis functions φ(x) (Bishop 3.1). φ₀ = 1 comes first, then rising order."""

from workbench.model.basis.base import Basis
from workbench.model.basis.custom import Custom
from workbench.model.basis.fourier import Fourier
from workbench.model.basis.local import Gaussian, Sigmoid
from workbench.model.basis.polynomial import Linear, Polynomial

__all__ = ["Basis", "Custom", "Fourier", "Gaussian", "Linear", "Polynomial", "Sigmoid"]
