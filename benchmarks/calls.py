"""Every public call and command, on a small table and on a large file."""

import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
from benchmarks.timing import heading, python, row, seconds, shown

type Jobs = dict[str, Callable[[], object]]

FORMULA = "log(price) ~ log(area) + year + rooms + district"
SIZES = ((300, 5), (2_000_000, 300))
_OF_ONE_INPUT = ("gaussian_conditional", "residual_bars", "basis_functions", "posterior_curves")
_OF_DRAWS = ("overview", "marginals", "shifts", "trace", "rank")
_OTHERS = ("fit", "error_surface", "contours", "pair", "pairs", "noise_posterior", "residuals")


def sales(n: int, districts: int) -> pd.DataFrame:
    """Unequal groups, a year far from zero, and a column that no model uses."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, districts + 1)
    district = rng.choice(districts, n, p=shares / shares.sum())
    area = rng.lognormal(4.5, 0.4, n).round(1)
    year = rng.integers(2015, 2026, n)
    level = 8 + np.log(area) + 0.03 * (year - 2015) + rng.normal(0, 0.3, districts)[district]
    return pd.DataFrame(
        {
            "agent": np.char.add("agent, no. ", rng.integers(0, 50, n).astype(str)),
            "district": np.char.add("district ", district.astype(str)),
            "area": area,
            "year": year,
            "rooms": rng.poisson(area / 30),
            "price": np.exp(level + rng.normal(0, 0.2, n)).round(),
        }
    )


def every_call() -> None:
    heading("Call", *(f"CSV of {n:,} rows, {k} levels" for n, k in SIZES))
    columns = []
    for n, districts in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "sales.csv"
            sales(n, districts).to_csv(path, index=False)
            columns.append({name: seconds(job, 3) for name, job in jobs(path).items()})
    for name in columns[0]:
        row(name, *(shown(times[name]) for times in columns))


def jobs(path: Path) -> Jobs:
    spec = wb.Spec(FORMULA)
    proper = wb.Spec(FORMULA, w_prior=wb.priors.Normal(0, 100), noise_prior=wb.priors.HalfNormal(1))
    curve = wb.Spec("log(price) ~ poly(log(area), 3, raw=True)")
    result = wb.compare(spec, path, seed=0)
    shrunk = wb.exact_posterior(proper, path)
    saved = path.with_suffix(".nc")
    w = result.mle.w
    return {
        "`mle`": partial(wb.mle, spec, path),
        "`exact_posterior`, proper priors": lambda: wb.exact_posterior(proper, path).summary(),
        "`compare`": partial(wb.compare, spec, path),
        "`compare`, proper priors": partial(wb.compare, proper, path),
        "`find_map`": partial(wb.find_map, spec, path),
        "`sample`": partial(wb.sample, spec, path),
        "`sweep` of three specs": partial(wb.sweep, [curve, spec, proper], path),
        "`predict`, MLE": partial(result.mle.predict, path),
        "`predict`, flat priors": partial(result.exact.predict, path),
        "`predict`, proper priors": partial(shrunk.predict, path),
        "`log_likelihood`": partial(wb.log_likelihood, spec, path, w, 25),
        "`simulate`": partial(wb.simulate, spec, path, w, 25),
        "`prior_draws`": partial(wb.prior_draws, proper, path),
        "`design_matrix`, a cubic": partial(wb.design_matrix, curve, path),
        "`pymc_model`, a cubic": partial(wb.pymc_model, curve, path),
        "`save`": partial(result.save, saved),
        "`load`": partial(wb.load, saved),
        "`to_html`": partial(result.to_html, path.with_suffix(".html")),
        "The result as text and HTML": lambda: (repr(result), result._repr_html_()),
        **{f"`plots.{name}` of the result": _drawn(name, result) for name in _OF_DRAWS},
        **{f"`plots.{name}` of a spec": _drawn(name, spec, path) for name in _OTHERS},
        "`plots.predictive_check` of a spec": _drawn("predictive_check", spec, path),
        "`plots.prior_shift` of a spec": _drawn("prior_shift", proper, path),
        **{f"`plots.{name}`, a cubic": _drawn(name, curve, path) for name in _OF_ONE_INPUT},
        "`workbench fit`": partial(python, "-m", "workbench", "fit", str(path), FORMULA),
        "`workbench compare`": partial(python, "-m", "workbench", "compare", str(path), FORMULA),
    }


def _drawn(name: str, *subject: object) -> Callable[[], object]:
    return lambda: getattr(wb.plots, name)(*subject).savefig(io.BytesIO(), format="png")
