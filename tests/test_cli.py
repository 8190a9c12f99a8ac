import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import workbench as wb
from workbench import priors, progress
from workbench.cli import main


@pytest.fixture
def file(sinusoid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sinusoid.to_csv("a.csv", index=False)
    return "a.csv"


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_json_holds_the_least_squares_fit(command, file, sinusoid, capsys):
    assert main([command, file, "t ~ x", "--json"] + ["--seed=0"] * (command == "compare")) == 0
    found, (w, rss) = (
        json.loads(capsys.readouterr().out),
        np.polyfit(*sinusoid.T.values, 1, full=True)[:2],
    )
    assert found["w"] == pytest.approx({"Intercept": w[1], "x": w[0]})
    assert (found["n"], found["beta"]) == (20, pytest.approx(20 / rss[0]))
    assert found.get("outcome") == {"compare": "agree"}.get(command)


def test_json_of_an_exact_fit_is_valid_json(file, capsys):
    assert main(["fit", file, "I(2 * x) ~ x", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["beta"] is None


def test_demo_prints_the_verdict_and_writes_the_figure(file, tmp_path, capsys):
    assert main(["demo"]) == 0
    assert "Verdict: agree" in capsys.readouterr().out
    assert (tmp_path / "workbench-demo.png").read_bytes().startswith(b"\x89PNG")


def test_compare_takes_priors_and_writes_its_files(file, tmp_path):
    options = "--w-prior 0 5 --noise-prior HalfNormal 2 --report r.html --save s.nc --seed 3"
    assert main(["compare", file, "t ~ x", *options.split()]) == 0
    assert wb.load("s.nc").spec == wb.Spec(
        "t ~ x", w_prior=priors.Normal(0, 5), noise_prior=priors.HalfNormal(2)
    )
    assert "Verdict: agree" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_exit_status_tells_inconclusive_from_disagree(file, monkeypatch):
    assert main(["compare", file, "t ~ x", "--draws", "10", "--seed", "0"]) == 3
    monkeypatch.setitem(priors.JACOBIANS, "beta", (0.0, 0.0))
    assert main(["compare", file, "t ~ x"]) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "b.csv", "t ~ x"],
        ["fit", "a.csv", "t ~ x**2"],
        ["fit", "a.csv", "t ~ x", "--encoding", "klingon"],
        ["compare", "a.csv", "t ~ z"],
        ["compare", "a.csv", "t ~ x", "--save", "a.csv"],
        ["compare", "a.csv", "t ~ x", "--report", "nowhere/r.html"],
        ["compare", "a.csv", "t ~ x", "--noise-prior", "Gamma", "1"],
    ],
    ids=" ".join,
)
def test_a_refusal_is_one_line_and_status_2(arguments, file, capsys):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), err[:11]) == ("", 1, "workbench: ")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_gives_no_verdict(file):
    import os
    import pty

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "workbench", "compare", file, "t ~ x", "--draws", "1000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"draws: " not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (b"", 130)
        assert b"Traceback" not in os.read(ours, 10_000)
    os.close(ours)


def test_progress_stays_quiet_when_piped(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with progress.stage("Working"):
        time.sleep(0.05)
    assert capsys.readouterr() == ("", "")


def test_a_crash_is_not_taken_for_disagree(file, monkeypatch, capsys):
    monkeypatch.setattr(np.linalg, "norm", None)
    assert main(["compare", file, "t ~ x"]) == 70
    assert "Traceback" in capsys.readouterr().err


def test_the_reading_options_are_flags(tmp_path, capsys):
    (tmp_path / "a.txt").write_text('% x\n1:2:"\n2:4:"\n9:9:a\n3:7:a\n', encoding="cp500")
    flags = "--separator : --names x y n --skip-lines 4 --comment % --encoding cp500 --no-totals"
    assert (
        main(["fit", str(tmp_path / "a.txt"), "y ~ x", "--json", "--quote=", *flags.split()]) == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert (found["w"]["x"], found["skipped"]) == (pytest.approx(2.5), 2)


def test_a_tilde_does_not_hide_that_an_output_is_the_data(sinusoid, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    sinusoid.to_csv(path := tmp_path / "d.csv", index=False)
    assert main(["compare", str(path), "t ~ x", "--save=~/d.csv"]) == 2
    assert path.read_text().startswith("x,t")
