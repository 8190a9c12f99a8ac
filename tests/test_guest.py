"""We are a guest in the user's process. What happens only once in a process gets a new one."""

import gc
import os
import subprocess
import sys

import pytest
import threadpoolctl

import workbench as wb
from workbench import runtime

START = """
import signal, sys, threading
import workbench as wb
def compare(**options):
    data = {"x": [0, 1, 2, 3, 4, 5, 6, 7], "t": [1, 3, 2, 5, 4, 7, 9, 8]}
    return wb.compare(wb.Spec("t ~ x"), data, seed=0, **options)
"""
COMMAND = [sys.executable, "-m", "workbench"]


def run(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", START + program],
        env=os.environ | environment,
        capture_output=True,
        timeout=200,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done


def test_an_open_model_is_left_alone():
    run("""
import pymc as pm
with pm.Model("mine") as model:
    pm.Normal("w")
    assert compare() and compare(engine="textbook")
    ours = wb.pymc_model(wb.Spec("t ~ x"), ([0, 1, 2], [1, 3, 2]))
assert list(model.named_vars) == ["mine::w"] and not model.coords
assert "w" in ours.named_vars
""")


def test_any_threads_may_call_first_while_another_imports_arviz():
    run(
        """
from concurrent.futures import ThreadPoolExecutor
import time
def import_arviz():
    while "arviz" not in sys.modules:
        time.sleep(0.001)
    from arviz import from_dict
    return from_dict
with ThreadPoolExecutor(5) as pool:
    jobs = [pool.submit(compare) for _ in range(4)] + [pool.submit(import_arviz)]
assert all(job.result() for job in jobs)
import arviz, pytensor
assert sys.modules["nutpie.sample"].arviz is arviz
assert pytensor.config.floatX == "float32"
""",
        PYTENSOR_FLAGS="floatX=float32",
    )


def test_the_call_after_an_interrupted_import_works():
    run("""
waiting = {"numpy._core.multiarray", "pandas.core.frame", "formulaic.parser", "xarray.core.dataset",
           "pytensor.tensor.math", "nutpie.sample"}
class Interrupter:
    def find_spec(self, name, *_):
        if name in waiting:
            waiting.remove(name)
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
stops = 0
while waiting:
    try:
        compare()
        break
    except KeyboardInterrupt:
        stops += 1
assert not waiting and stops >= 4, (waiting, stops)
assert compare()
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
""")


def test_an_interrupt_that_the_compiler_would_swallow_stops_the_call():
    run("""
import numba
real = numba.cfunc
def swallowing(*args, **options):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        pass
    return real(*args, **options)
numba.cfunc = swallowing
try:
    compare()
    sys.exit("It did not stop.")
except KeyboardInterrupt:
    numba.cfunc = real
assert compare()
""")


def test_a_truncated_cache_is_named_and_done_without(tmp_path):
    flags = {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}
    run("assert compare()", **flags)
    for file in tmp_path.rglob("*.nb[ci]"):
        file.write_bytes(file.read_bytes()[:40])
    assert str(tmp_path).encode() in run("assert compare()", **flags).stderr


def test_a_cache_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    program = "try:\n    compare()\nexcept wb.WorkbenchError as refusal:\n    print(refusal)"
    shown = run(program, PYTENSOR_FLAGS=f"base_compiledir={tmp_path}/file/cache").stdout.decode()
    assert f"{tmp_path}/file" in shown


def test_output_in_windows_1252_is_readable_and_keeps_its_marks_apart():
    program = """
result = compare(estimate={"w": [0, 0]}, draws=5)
print(result, result.mle, result.exact, result.spec, result.verdict, sep="\\n")
"""
    shown = run(program, PYTHONIOENCODING="cp1252").stdout.decode("cp1252")
    for line in ("+ audit", "x optimum", "? convergence", "beta_ML = N/RSS"):
        assert line in " ".join(shown.split())
    assert "\\u" not in shown


def test_a_closed_pipe_gives_no_traceback(sinusoid, tmp_path):
    sinusoid.to_csv(tmp_path / "a.csv")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "fit", tmp_path / "a.csv", "t ~ x"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def blas_threads():
    return {p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"}


def test_blas_gets_its_threads_back(cubic, sinusoid):
    with threadpoolctl.threadpool_limits(2, "blas"):
        with runtime.one_blas_thread:
            wb.compare(cubic, sinusoid, seed=0)
            assert 1 in blas_threads()
        with pytest.raises(wb.WorkbenchError):
            wb.compare(cubic, sinusoid[:2])
        assert blas_threads() == {2}


@pytest.mark.parametrize("enabled", [False, True])
def test_the_collector_is_left_as_it_was(enabled):
    frozen = gc.get_freeze_count()
    (gc.enable if enabled else gc.disable)()
    try:
        with runtime.loading():
            assert not gc.isenabled()
        assert (gc.isenabled(), gc.get_freeze_count()) == (enabled, frozen)
    finally:
        gc.enable()
