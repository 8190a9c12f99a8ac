"""Large fits, each beside the fastest tool that we know for that one job."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
from glum import GeneralizedLinearRegressor
from scipy.interpolate import make_lsq_spline

import workbench as wb
from benchmarks import peers
from benchmarks.timing import RATIO_COLUMNS, heading, ratio, side_by_side

LINE = wb.Spec(wb.basis.Linear())


def against_the_fastest() -> None:
    heading(*RATIO_COLUMNS)
    _levels()
    _curves()
    _wide()
    _file()


def _race(
    job: str,
    ours: Callable[[], object],
    peer: str,
    theirs: Callable[[], object],
    target: float | None,
) -> None:
    our_time, their_time = side_by_side(ours, theirs)
    ratio(job, our_time, peer, their_time, target)


def _levels() -> None:
    rng = np.random.default_rng(0)
    for n, levels, target in ((200_000, 500, 2), (10**6, 1_500, 1)):
        x = rng.normal(size=n)
        codes = rng.integers(0, levels, n)
        g = pd.Categorical.from_codes(codes, [f"g{k}" for k in range(levels)])
        t = 1 + x + rng.normal(size=levels)[codes] + rng.normal(size=n)
        table = pd.DataFrame({"x": x, "g": g, "t": t})
        model = GeneralizedLinearRegressor(family="normal", alpha=0, drop_first=True)
        ours = partial(wb.mle, wb.Spec("t ~ x + g"), table)
        theirs = partial(model.fit, table[["x", "g"]], t)
        _race(f"`mle`, {n:,} rows, {levels:,} levels", ours, "glum", theirs, target)


def _curves() -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 10**6)
    t = np.sin(3 * x) + rng.normal(0, 0.3, len(x))
    ours = partial(wb.mle, wb.Spec(wb.basis.Polynomial(9)), (x, t))
    theirs = partial(np.polynomial.polynomial.polyfit, x, t, 9)
    _race("`mle`, 1,000,000 rows, degree 9", ours, "`polyfit`", theirs, 2)

    def spline(method: str) -> object:
        order = np.argsort(x)  # it takes only sorted rows
        knots = np.pad(np.quantile(x[order], np.linspace(0, 1, 19)), 3, "edge")
        return make_lsq_spline(x[order], t[order], knots, method=method)

    ours = partial(wb.mle, wb.Spec("t ~ bs(x, df=20)"), (x, t))
    job = "`mle`, 1,000,000 rows, `bs(x, df=20)`"
    _race(job, ours, "`make_lsq_spline`", partial(spline, "qr"), 1.5)
    _race(job, ours, 'the same, `method="norm-eq"`', partial(spline, "norm-eq"), None)


def _by_polars(table: pl.DataFrame | pl.LazyFrame, inputs: int) -> object:
    names = (f"x{j}" for j in range(inputs))
    return table.lazy().select(polars_ds.lin_reg(*names, target="t", add_bias=True)).collect()


def _table(x: np.ndarray, t: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(x.T)} | {"t": t})


def _wide() -> None:
    for n, m, target in ((10**6, 20, 1.5), (10**5, 200, 1)):
        x, t = peers.problem(n, m)
        theirs = partial(_by_polars, _table(x, t), m - 1)
        _race(f"`mle`, {n:,}×{m}", partial(wb.mle, LINE, (x, t)), "polars-ds", theirs, target)


def _file() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        x, t = peers.problem(4 * 10**6, 10)
        _table(x, t).write_csv(path, float_precision=6)
        size = f"a CSV of {path.stat().st_size / 1e6:.0f} MB"
        peer = "Polars and polars-ds"

        def theirs() -> object:
            return _by_polars(pl.scan_csv(path), 9)

        _race(f"`mle`, {size}", partial(wb.mle, LINE, path), peer, theirs, 1)
        _race(
            "`compare`, that file",
            partial(wb.compare, LINE, path),
            f"{peer}, fitting only",
            theirs,
            0.5,
        )
        _table(x + 3, t).write_csv(path, float_precision=6)
        _race("`mle`, the same with inputs about 3", partial(wb.mle, LINE, path), peer, theirs, 1)
