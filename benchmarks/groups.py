"""Group terms beside Bambi and the mixed-model fitters, and what errors and weights add."""

import logging
from dataclasses import replace
from functools import partial

import arviz as az
import bambi as bmb
import mixedlm_rs
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import workbench as wb
from benchmarks import peers
from benchmarks.models import GROUPS
from benchmarks.timing import RATIO_COLUMNS, heading, ratio, row, shown, side_by_side

MANY = "t ~ x + (1 | g)"
RADON = "log_radon ~ floor + log_uranium + (1 | county)"


def grouped(n: int, levels: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    g = rng.integers(0, levels, n)
    t = 1 + x + rng.normal(0, 0.5, levels)[g] + rng.normal(size=n)
    return pd.DataFrame({"x": x, "g": g, "t": t})


def _bambi(formula: str, table: pd.DataFrame, **options: str) -> None:
    fit = bmb.Model(formula, table).fit
    az.summary(fit(1000, chains=4, progressbar=False, quiet=True, **options))


def _beside_bambi(job: str, formula: str, table: pd.DataFrame, rounds: int, target: int) -> None:
    ours, default, quickest = side_by_side(
        partial(wb.compare, wb.Spec(formula), table),
        partial(_bambi, formula, table),
        partial(_bambi, formula, table, inference_method="nutpie"),
        rounds=rounds,
    )
    ratio(job, ours, "Bambi, as it comes", default, target)
    ratio(job, ours, "Bambi with nutpie", quickest, target)


def with_groups() -> None:
    logging.disable(logging.WARNING)
    heading(*RATIO_COLUMNS)
    many = grouped(100_000, 500)
    if GROUPS.is_dir():
        radon = pd.read_csv(GROUPS / "radon.csv")
        _beside_bambi("`compare`, radon with `(1 \\| county)`", RADON, radon, rounds=5, target=20)
    _beside_bambi("`compare`, 100,000 rows in 500 groups", MANY, many, rounds=1, target=30)
    for name, fit, reml in (("mle", wb.mle, False), ("empirical_bayes", wb.empirical_bayes, True)):
        ours, rust, plain = side_by_side(
            lambda fit=fit: fit(wb.Spec(MANY), many).se,
            lambda reml=reml: mixedlm_rs.mixedlm("t ~ x", many, groups="g").fit(reml=reml).bse_fe,
            lambda reml=reml: smf.mixedlm("t ~ x", many, groups="g").fit(reml=reml).bse_fe,
        )
        ratio(f"`{name}`, those rows", ours, "mixedlm-rs", rust, None if reml else 1)
        ratio(f"`{name}`, those rows", ours, "statsmodels", plain, None)
    _by_row()


def _by_row() -> None:
    heading("`compare` (N×M)", "Without", "`errors`", "`weights`", "Larger ratio", "Target")
    for n, m in ((25, 4), (2_000, 100), (100_000, 20), (2_000_000, 10)):
        x, t = peers.problem(n, m)
        plain = pd.DataFrame(x).add_prefix("x").assign(t=t)
        table = plain.assign(s=np.random.default_rng(1).uniform(0.8, 1.2, n))
        spec = wb.Spec(wb.basis.Linear())
        without, *others = side_by_side(
            partial(wb.compare, spec, plain),
            partial(wb.compare, replace(spec, errors="s"), table),
            partial(wb.compare, replace(spec, weights="s"), table),
        )
        worst = max(others) / without
        goal = "at most 1.3×" + " (missed)" * (worst > 1.3)
        row(f"{n:,}×{m}", *map(shown, (without, *others)), f"{worst:.2f}×", goal)
