"""The rest of what users wait for."""

import io
import itertools
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
from benchmarks import peers
from benchmarks.timing import heading, python, row, seconds, shown

LINE = wb.Spec(wb.basis.Linear())


def _time(name: str, job: Callable[[], object], beside: str = "") -> None:
    row(name, shown(seconds(job, repeats=3)), beside)


def interfaces() -> None:
    heading("Job", "Time", "Beside it")
    _fits()
    _views()
    _commands()


def _fits() -> None:
    rng = np.random.default_rng(0)
    x, t = peers.problem(200_000, 2)
    codes = rng.integers(0, 500, len(t))
    table = pd.DataFrame({"x": x[:, 0], "g": codes.astype(str), "t": t})
    spec = wb.Spec("t ~ x + C(g)")
    _time("`mle`, 200,000 rows, 500 levels as text", partial(wb.mle, spec, table))
    _time("The same, with x about 2,000", partial(wb.mle, spec, table.assign(x=x + 2000)))
    _time("`predict`, those rows", partial(wb.mle(spec, table).predict, table))
    _time("`compare`, those rows", partial(wb.compare, spec, table))
    _time("`compare`, 5,000×2,000", partial(wb.compare, LINE, peers.problem(5_000, 2_000)))

    new, data = peers.problem(10**6, 20)[0], peers.problem(200, 20)
    proper = wb.Spec(
        LINE.model, w_prior=wb.priors.Normal(0, 3), noise_prior=wb.priors.HalfNormal(1)
    )
    for name, fit in {
        "MLE": wb.mle(LINE, data),
        "flat priors": wb.exact_posterior(LINE, data),
        "proper priors": wb.exact_posterior(proper, data),
    }.items():
        _time(f"`predict`, 1,000,000×20, {name}", partial(fit.predict, new))

    specs = [wb.Spec(wb.basis.Polynomial(k)) for k in range(10)]
    job = partial(wb.sweep, specs, wb.datasets.sinusoid(25, 0), wb.datasets.sinusoid(100, 1))
    _time("`sweep`, degrees 0 to 9 on 25 points", job, "target: 5 s")


def _views() -> None:
    result = wb.compare(LINE, peers.problem(2_000, 100))
    _time(
        "The table of 100 weights, as text and HTML", lambda: (repr(result), result._repr_html_())
    )
    result = wb.compare(wb.Spec(wb.basis.Polynomial(3)), wb.datasets.sinusoid(25, 0))

    _time(
        "`result.plot()`, drawn to PNG", lambda: result.plot().savefig(io.BytesIO(), format="png")
    )

    panel, sizes = wb.explore(), itertools.cycle(range(5, 11))
    for name in ("flat", "proper"):
        _time(
            f"`explore` redraw, {name} priors",
            lambda: setattr(panel.controls["m"], "value", next(sizes)),
            "target: 0.3 s",
        )
        panel.controls["w_prior"].index, panel.controls["noise_prior"].index = 2, 5


def _commands() -> None:
    _time("`import workbench`", partial(python, "-c", "import workbench"))
    _time("`workbench --help`", partial(python, "-m", "workbench", "--help"), "target: 0.3 s")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "data.csv")
        peer = (
            "import pandas, statsmodels.formula.api as smf\n"
            f"smf.ols('t ~ x0 + x1 + x2', pandas.read_csv({path!r})).fit().summary()"
        )
        for n in (100, 10**6):
            x, t = peers.problem(n, 4)
            pd.DataFrame(x).add_prefix("x").assign(t=t).to_csv(path, index=False)
            beside = f"pandas and statsmodels: {shown(seconds(partial(python, '-c', peer), 3))}"
            job = partial(python, "-m", "workbench", "fit", path, "t ~ .")
            _time(f"`workbench fit`, CSV of {n:,} rows", job, beside)
