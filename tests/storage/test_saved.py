import json
import os
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from workbench import basis, priors
from workbench.plots.canvas import png
from workbench.storage import schema

SINE = {"sin": lambda x: np.sin(2 * np.pi * x)}
SPECS = [
    wb.Spec(basis.Polynomial(3)),
    wb.Spec(basis.Gaussian([0.2, 0.8], 0.2) + basis.Fourier(1, 2), noise_prior=priors.Known(9)),
    wb.Spec(
        basis.Sigmoid([0.3, 0.6], 0.1, intercept=False) + basis.Linear(False),
        w_prior=priors.Normal(0, [np.inf, 1, 2]),
        noise_prior=priors.HalfStudentT(3, 1),
    ),
    wb.Spec("t ~ x + I(x / 2)", w_prior=priors.Normal(0, 1), noise_prior=priors.Gamma(1, 1)),
]


@pytest.fixture
def path(result, tmp_path):
    result.save(tmp_path / "a.nc")
    return tmp_path / "a.nc"


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: str(spec.model))
def test_a_saved_comparison_loads_to_the_same_table_plots_and_predictions(spec, sinusoid, tmp_path):
    result = wb.compare(spec, sinusoid, seed=0)
    result.save(tmp_path / "a.nc")
    wb.load(tmp_path / "a.nc").save(tmp_path / "a.nc")
    loaded = wb.load(tmp_path / "a.nc")
    assert (loaded.spec, loaded.verdict, repr(loaded)) == (spec, result.verdict, repr(result))
    assert_allclose(loaded.map.values(), result.map.values())
    pd.testing.assert_frame_equal(loaded.table, result.table)
    pd.testing.assert_frame_equal(loaded.exact.predict([0.3]), result.exact.predict([0.3]))
    assert png(loaded.plot(), dpi=40) == png(result.plot(), dpi=40)


def test_arviz_opens_the_file(path, result):
    with az.from_netcdf(path) as idata:
        assert_allclose(az.summary(idata, round_to="none")["mean"], result.table["sampled_mean"])


def test_a_custom_basis_asks_for_its_functions(sinusoid, tmp_path):
    result = wb.compare(wb.Spec(basis.Custom(SINE)), sinusoid, seed=0)
    result.save(tmp_path / "a.nc")
    loaded = wb.load(tmp_path / "a.nc")
    assert png(loaded.plot(), dpi=40) == png(result.plot(), dpi=40)
    with pytest.raises(wb.WorkbenchError, match=r'functions=\{"sin"'):
        loaded.mle.predict([0.3])
    with pytest.raises(wb.WorkbenchError, match="do not give the design matrix"):
        wb.load(tmp_path / "a.nc", functions={"sin": np.sin})
    assert (
        wb.load(tmp_path / "a.nc", functions=SINE).mle.predict(0.3).equals(result.mle.predict(0.3))
    )


def test_a_failed_write_leaves_the_earlier_file_whole(path, result, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(wb.WorkbenchError, match="No space left"):
        result.to_html(path)
    with pytest.raises(wb.WorkbenchError, match="No space left"):
        result.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_truncated_foreign_or_absent_file_is_refused(path, result):
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(wb.WorkbenchError, match="damaged"):
        wb.load(path)
    result.idata.to_netcdf(path, engine="h5netcdf")
    with pytest.raises(wb.WorkbenchError, match="not written by"):
        wb.load(path)
    with pytest.raises(wb.WorkbenchError, match="no file"):
        wb.load(path.with_name("b.nc"))


def test_a_changed_number_or_a_newer_format_is_refused(path):
    with h5py.File(path, "r+") as file:
        file["posterior/beta"][0, 0] += 1
    with pytest.raises(wb.WorkbenchError, match="checksum"):
        wb.load(path)
    with h5py.File(path, "r+") as file:
        file.attrs["workbench_format"] = 99
    with pytest.raises(wb.WorkbenchError, match=r"version 99.*Upgrade"):
        wb.load(path)


@pytest.mark.parametrize("kind", ["formula", "basis"])
def test_format_1_opens_whole(kind):
    """Both files fit t = 1, 3, 2, 5, 4, 7 at x = 0…5, with g = a, b, a, b, a, b."""
    loaded = wb.load(Path(__file__).with_name(f"format_1_{kind}.nc"))
    x, t = np.arange(6.0), [1, 3, 2, 5, 4, 7]
    third, at_new = (x % 2, 1) if kind == "formula" else (x**2, 49)
    w = np.linalg.lstsq(np.c_[x**0, x, third], t)[0]
    assert loaded.mle.predict({"x": 7, "g": "b"})["mean"].item() == pytest.approx(
        w @ [1, 7, at_new]
    )
    assert_allclose(loaded.exact.summary()["mean"], loaded.table["exact_mean"])
    assert loaded.verdict.outcome == "agree"
    assert loaded.plot().axes
    assert {"lp", "tree_depth", "diverging"} <= set(loaded.idata.sample_stats.data_vars)


def test_format_2_opens_whole():
    """It fits t = 1, 3, 2, 5, 4, 7 with errors of 1, in the groups a, a, b, b, c, c."""
    loaded = wb.load(Path(__file__).with_name("format_2_groups.nc"))
    # A group's mean has the variance τ² + ½.
    assert loaded.mle.tau**2 == pytest.approx(np.var([2, 3.5, 5.5]) - 0.5)
    assert loaded.exact.predict({"g": "new", "s": 1})["mean"].item() == pytest.approx(22 / 6)
    assert loaded.spec == wb.Spec("t ~ (1 | g)", errors="s", tau_prior=priors.HalfNormal(2))
    assert_allclose(loaded.exact.summary()["mean"], loaded.table["exact_mean"])
    assert loaded.verdict.outcome == "agree"
    assert loaded.plot().axes


def test_a_file_that_is_open_elsewhere_is_not_blamed_on_its_folder(path, result, monkeypatch):
    def as_on_windows(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(wb.WorkbenchError, match="open in another program"):
        result.save(path)


def test_the_record_has_the_formats_own_names(sinusoid, tmp_path):
    wb.compare(SPECS[1], sinusoid, seed=0).save(tmp_path / "a.nc")
    with h5py.File(tmp_path / "a.nc") as file:
        record = json.loads(file["workbench"].attrs["record"])
    bases = [
        {"class": "Gaussian", "intercept": True, "centres": [[0.2], [0.8]], "width": [0.2]},
        {"class": "Fourier", "intercept": True, "harmonics": 1, "period": [2]},
    ]
    assert record["model"]["spec"] == {
        "class": "Spec",
        "model": {"class": "Joined", "intercept": True, "bases": bases},
        "target": "t",
        "w_prior": None,
        "noise_prior": {"class": "Known", "beta": 9},
        "tau_prior": {"class": "Flat", "on": "sigma"},
        "errors": None,
        "weights": None,
        "missing": "refuse",
    }
    assert sorted(record["fit"]) == ["n", "rank", "rss", "t_norm"]


def test_every_public_basis_and_prior_has_a_place_in_the_schema():
    public = {*basis.__all__, *priors.__all__} - {"Basis", "NoisePrior"}
    assert public <= {kind.__name__ for kind, _ in schema.STATED.values()}
