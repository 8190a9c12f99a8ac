"""Run the benchmarks, and print their tables as Markdown."""

import argparse
import compileall

import workbench
from benchmarks import (
    calls,
    checks,
    fastest,
    groups,
    interfaces,
    scale,
    scales,
    speed,
    totals,
    verdicts,
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--runs", type=int, default=3000, help="right runs of each kind, for `rates`")
PARTS = {
    "peers": speed.against_peers,
    "fastest": fastest.against_the_fastest,
    "groups": groups.with_groups,
    "priors": speed.proper_priors,
    "check": checks.beside_sampling,
    "interfaces": interfaces.interfaces,
    "calls": calls.every_call,
    "scale": scale.scale,
    "totals": totals.error_rates,
    "power": lambda: verdicts.power(100),
    "rates": lambda: verdicts.false_alarms(args.runs),
    "learnt": lambda: (scales.power(100), scales.error_rates(args.runs // 3)),
    "models": lambda: checks.error_rates(args.runs // 6),
}
parser.add_argument("parts", nargs="*", choices=PARTS, help="all of them by default")
args = parser.parse_args()
# As an installed package is, and the peers are, even where Python may not write bytecode itself.
compileall.compile_dir(workbench.__path__[0], quiet=1)
for part in args.parts or PARTS:
    PARTS[part]()
