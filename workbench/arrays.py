"""The array type that numerical code takes and returns."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, Any]

EPS = float(np.finfo(float).eps)
LOG_2PI = float(np.log(2 * np.pi))
# f(x + ih).imag / h is the derivative, with nothing to cancel however small h is.
IMAGINARY_STEP = 1e-30
