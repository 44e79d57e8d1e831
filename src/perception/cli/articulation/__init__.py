"""`perception articulation VERB`."""

import argparse
import importlib

_VERBS = ("fit", "markers", "outline", "learn")


def register(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for name in _VERBS:
        importlib.import_module(f"{__name__}.{name}").register(verbs)
