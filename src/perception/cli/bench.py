"""`perception bench NAME`."""

import argparse
import importlib
from pathlib import Path

from perception.benchmarks.options import Options
from perception.cli.learning import COUNT, at_least
from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError

BENCHMARKS = ("cloth", "liquid", "pour", "articulation", "ik", "plan")


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("--seed", type=at_least(int, 0), default=0)
    parser.add_argument("--trials", type=COUNT, help="how many simulated trials to run")
    parser.add_argument("--data", type=Path, metavar="DIR", help="also measure on the real recordings in this folder")
    parser.add_argument("--model", type=Path, metavar="DIR", help="measure this model, not the shipped one")
    parser.add_argument("--baseline", type=Path, metavar="DIR", help="cloth: score this model on the same frames too")
    add_json_option(parser)
    parser.set_defaults(run=_bench)


def _bench(arguments: argparse.Namespace) -> None:
    if arguments.baseline and arguments.name != "cloth":
        raise InputError("--baseline is for the cloth benchmark")
    if arguments.model and arguments.name in ("ik", "plan"):
        raise InputError(f"the {arguments.name} benchmark uses no model, so --model does not apply")
    if arguments.data and not arguments.data.is_dir():
        raise InputError(f"--data {arguments.data} is not a folder")
    benchmark = importlib.import_module(f"perception.benchmarks.{arguments.name}")
    metrics = benchmark.run(
        Options(arguments.seed, arguments.trials, arguments.data, arguments.model, arguments.baseline)
    )
    if arguments.json:
        print_rows([{"benchmark": arguments.name, "metrics": metrics}], as_json=True)
    else:
        print_rows([{"metric": name, "value": value} for name, value in metrics.items()], as_json=False)
