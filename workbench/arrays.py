"""The array type that numerical code takes and returns."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, Any]

EPS = float(np.finfo(float).eps)
