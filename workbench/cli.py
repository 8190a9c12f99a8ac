"""The `workbench` command. It imports nothing heavy until the arguments have been read."""

import argparse
import gc
import io
import json
import math
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import workbench as wb
from workbench import progress
from workbench.console import printable
from workbench.errors import WorkbenchError, quoted

if TYPE_CHECKING:
    from workbench.analytic.classical import Fit

EXIT = {"agree": 0, "disagree": 1, "bad input": 2, "inconclusive": 3}
# A crash must not pass for "disagree", as Python's own status of 1 would.
CRASHED = 70
INTERRUPTED = 130
_DEMO = "body_mass_g ~ flipper_length_mm + species"
_COUNTS = ("n", "dropped", "skipped", "reading")
_CHECK = ("name", "outcome", "reason")
# Each kind of fit has some of these.
_SCALARS = (
    *("beta", "sigma", "tau", "alpha", *_COUNTS, "rss", "rmse", "log_likelihood"),
    *("chi2", "r2", "aic", "bic", "gamma", "log_evidence"),
)
# The options of `File`, as flags.
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "separator": {"metavar": "CHAR", "help": "between cells; or: tab, aligned"},
    "decimal": {"metavar": "MARK", "help": "the decimal mark: . or ,"},
    "encoding": {"metavar": "NAME", "help": "the text encoding, such as cp1250"},
    "header": {"metavar": "ROW", "type": int, "help": "the row of names, from 0"},
    "names": {"metavar": "NAME", "nargs": "+", "help": "the names of all the columns"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "blanks": {"metavar": "TEXT", "nargs": "*", "help": "words that mean missing"},
    "skip_lines": {"metavar": "LINE", "nargs": "+", "type": int, "help": "counting from 1"},
    "comment": {"metavar": "TEXT", "help": "what starts a comment line"},
    "quote": {"metavar": "CHAR", "help": "the character around cells"},
    "totals": {"action": argparse.BooleanOptionalAction, "help": "look for a row of sums"},
}


def program() -> int:
    """`main`, as a process of its own: the collector is spared the libraries' million objects."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()  # every file is closed by now, and scanning at exit takes half a second
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = _parser().parse_args(argv)
    try:
        _check_outputs(args)
        return int(args.run(args))
    except WorkbenchError as refusal:
        print(f"workbench: {printable(str(refusal))}", file=sys.stderr)
        return EXIT["bad input"]
    except KeyboardInterrupt:
        print("workbench: interrupted, so there is no verdict.", file=sys.stderr)
        return INTERRUPTED
    except Exception:
        traceback.print_exc()
        return CRASHED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="workbench",
        description="Fit a linear regression by maximum likelihood and by PyMC, and compare them.",
        epilog="Exit status: 0 agree, 1 disagree, 2 bad input, 3 inconclusive.",
    )
    parser.add_argument("--version", action="version", version=f"workbench {wb.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    demo = commands.add_parser("demo", help="compare on the Palmer penguins, and draw the result")
    fit = commands.add_parser("fit", help="the maximum-likelihood fit of a file")
    compare = commands.add_parser("compare", help="the MLE against PyMC, with a verdict")
    for command in (fit, compare):
        add = command.add_argument
        add("file", metavar="FILE", help="text, Parquet, Feather or a workbook; or a quoted glob")
        add("formula", metavar="FORMULA", help='such as "log(earn) ~ height * male"')
        add("--json", action="store_true", help="print one JSON object")
        add("--missing", choices=["refuse", "drop"], default="refuse", help="for incomplete rows")
        add("--errors", metavar="COLUMN", help="each row's known standard deviation")
        add("--weights", metavar="COLUMN", help="what multiplies each row's precision")
        add("--noise-prior", nargs="+", metavar=("NAME", "VALUE"), help="Flat sigma, Known 4, ...")
        add("--learnt", action="store_true", help="the weights are N(0, tau^2), with tau learnt")
        reading = command.add_argument_group("where the file is ambiguous")
        for name, settings in _FILE_OPTIONS.items():
            reading.add_argument(f"--{name.replace('_', '-')}", **settings)
    fit.add_argument("--empirical-bayes", action="store_true", help="maximise the evidence (REML)")
    add = compare.add_argument
    add("--w-prior", nargs=2, type=float, metavar=("MEAN", "SD"), help="a normal prior")
    add("--centred", action="store_true", help="with the intercept's at the mean of the inputs")
    add("--tau-prior", nargs="+", metavar=("NAME", "VALUE"), help="HalfNormal 2, ...")
    add("--draws", type=int, default=1000, metavar="N", help="draws a chain (1000)")
    add("--chains", type=int, default=4, metavar="N", help="chains (4)")
    add("--engine", choices=["fast", "textbook"], default="fast")
    for command in (demo, compare):
        command.add_argument("--seed", type=int, metavar="N", help="to repeat a run")
        command.add_argument("--plot", metavar="X.png", help="write the overview figure")
        command.add_argument("--report", metavar="X.html", help="write a self-contained page")
        command.add_argument("--save", metavar="X.nc", help="write a file for `workbench.load`")
    demo.set_defaults(run=_demo, plot="workbench-demo.png", seed=0, json=False)
    fit.set_defaults(run=_fit, w_prior=None, centred=False, tau_prior=None)
    compare.set_defaults(run=_compare)
    return parser


def _demo(args: argparse.Namespace) -> int:
    with progress.stage("Starting"):
        result = wb.compare(wb.Spec(_DEMO, missing="drop"), wb.datasets.penguins(), seed=args.seed)
    _show(
        "The Palmer penguins (Gorman and the Palmer Station LTER; Horst, Hill and Gorman 2020).\n"
    )
    return _deliver(result, args)


def _fit(args: argparse.Namespace) -> int:
    with progress.stage("Starting"):
        solve = wb.empirical_bayes if args.empirical_bayes or args.learnt else wb.mle
        fit = solve(_spec(args), _file(args))
    _show(_json(_facts(fit)) if args.json else fit)
    return 0


def _compare(args: argparse.Namespace) -> int:
    with progress.stage("Starting"):
        options = {name: getattr(args, name) for name in ("seed", "draws", "chains", "engine")}
        result = wb.compare(_spec(args), _file(args), **options)
    return _deliver(result, args)


def _deliver(result: "wb.Comparison", args: argparse.Namespace) -> int:
    facts = {"w": None, "beta": None} | {key: getattr(result.exact.mle, key) for key in _COUNTS}
    facts |= _facts(result.mle) if result.mle else {}
    facts |= {
        "outcome": result.verdict.outcome,
        "checks": [{key: getattr(c, key) for key in _CHECK} for c in result.verdict.checks],
        "table": result.table.to_dict("index"),
        "seed": result.seed,
    }
    _show(_json(facts) if args.json else result)
    writers: tuple[Callable[[str], None], ...] = (
        result.save,
        result.to_html,
        partial(_write_plot, result),
    )
    for path, write in zip((args.save, args.report, args.plot), writers, strict=True):
        if path:
            write(path)
            print(f"Wrote {path}", file=sys.stderr)
    return EXIT[result.verdict.outcome]


def _show(result: object) -> None:
    """Print. A reader that has had enough, such as `head`, stops nothing else."""
    try:
        print(result, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _write_plot(result: "wb.Comparison", path: str) -> None:
    from workbench.storage.whole import write_whole

    image = io.BytesIO()
    result.plot().savefig(image, format=Path(path).suffix[1:].lower(), dpi=110)
    write_whole(path, image.getvalue())


def _check_outputs(args: argparse.Namespace) -> None:
    """Refuse now what could only fail after the work, or would overwrite the data."""
    taken = [_real(args.file)] if "file" in args else []
    for option in ("plot", "report", "save"):
        if path := getattr(args, option, None):
            if _real(path) in taken:
                raise WorkbenchError(f"--{option} would overwrite {path}. Choose another file.")
            if not Path(path).expanduser().parent.is_dir():
                raise WorkbenchError(f"The folder of {path} does not exist. Create it first.")
            if option == "plot" and Path(path).suffix.lower() not in (".png", ".pdf", ".svg"):
                raise WorkbenchError("--plot must end in .png, .pdf or .svg.")
            taken.append(_real(path))


def _real(path: str) -> str:
    """A shell leaves the ~ of `--save=~/a.nc` as it is."""
    return os.path.realpath(os.path.expanduser(path))


def _file(args: argparse.Namespace) -> "wb.File":
    options = {k: v for k, v in vars(args).items() if k in _FILE_OPTIONS and v is not None}
    if options.get("separator") in ("tab", r"\t"):
        options["separator"] = "\t"
    return wb.File(args.file, **options)


def _spec(args: argparse.Namespace) -> "wb.Spec":
    if args.w_prior and args.learnt:
        raise WorkbenchError("Give --w-prior or --learnt, and not both.")
    if args.centred and not args.w_prior:
        raise WorkbenchError("--centred says where --w-prior applies. Give that too.")
    stated = {name: getattr(args, name) for name in ("errors", "weights", "missing")}
    for name in ("noise_prior", "tau_prior"):
        if words := getattr(args, name):
            stated[name] = _scale_prior(f"--{name.replace('_', '-')}", *words)
    if args.w_prior:
        stated["w_prior"] = wb.priors.Normal(*args.w_prior, centred=args.centred)
    if args.learnt:
        stated["w_prior"] = wb.priors.Learnt()
    return wb.Spec(args.formula, **stated)


def _scale_prior(option: str, name: str, *values: str) -> Any:
    known = [name for name in wb.priors.__all__ if name not in ("Normal", "Learnt", "NoisePrior")]
    if name not in known:
        raise WorkbenchError(f"{option} starts with {quoted(known, last='or')}, not `{name}`.")
    kind = getattr(wb.priors, name)
    try:
        return kind(*(values if name == "Flat" else map(float, values)))
    except WorkbenchError:
        raise
    except (TypeError, ValueError):
        raise WorkbenchError(
            f"Write {option} {name} {' '.join(kind.__match_args__).upper()}."
        ) from None


def _facts(fit: "Fit") -> dict[str, Any]:
    series = ("w", "se", "effects") if fit.regression.spec.group else ("w", "se")
    scalars = {key: value for key in _SCALARS if (value := getattr(fit, key, None)) is not None}
    return {key: getattr(fit, key).to_dict() for key in series} | scalars


def _json(facts: dict[str, Any]) -> str:
    return json.dumps(_finite(facts), indent=2)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
