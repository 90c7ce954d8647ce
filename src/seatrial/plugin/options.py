"""The command-line options of a validation run."""

import argparse
from pathlib import Path
from typing import Any

import pytest

from seatrial.backends.settings import PROBE_IMAGE
from seatrial.errors import BadInput
from seatrial.fleet.filters import Filters
from seatrial.plugin.flags import number
from seatrial.run.options import RunOptions


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("seatrial", "GPU cluster validation")

    def add(flag: str, **settings: Any) -> None:
        if settings.get("type") in (int, float):
            settings["type"] = number(flag, settings["type"])
        group.addoption(flag, **settings)

    add(
        "--recipe",
        action="append",
        metavar="NAME|FILE",
        help="repeatable; default: the best training overlay for each GPU cohort",
    )
    add("--with", action="append", dest="mixins", metavar="MIXIN", help="add a mixin; repeatable")
    add("--recipes", type=Path, metavar="DIR", help="a catalogue; default: ./recipes, or ours")
    add("--kubeconfig", type=Path, metavar="FILE", help="as kubectl, and so is the default")
    add("--context", metavar="NAME", help="as kubectl")
    add("--lab", metavar="SCENARIO|FILE", help="a simulated cluster; see `seatrial lab list`")
    add("--namespace", metavar="NS", help="where workloads run; default: seatrial")
    add("--node-selector", action="append", metavar="SELECTOR", help="as kubectl's --selector")
    add("--node", action="append", metavar="N[,N]", help="only these, cordoned or not: gpu-[1-4]")
    add(
        "--baseline",
        metavar="RUN",
        help="an earlier run: its level, and its good nodes as partners",
    )
    add("--skip-cordoned", action="store_true", help="leave out the nodes that are out of service")
    add("--exclude-node", action="append", metavar="NODE", help="repeatable, or comma-separated")
    add("--idle-only", action="store_true", help="run nothing on nodes whose GPUs are in use")
    add("--carry-on", action="store_true", help="cheap checks first; bad nodes sit out the rest")
    add("--max-nodes", type=int, metavar="N", help="at most N nodes of each cohort")
    add("--max-concurrent-nodes", type=int, metavar="N", help="hold no more of a cohort at once")
    add("--yes", action="store_true", help="take more than 16 real nodes without asking")
    add("--queue", metavar="NAME", help="send every task through this LocalQueue of Kueue")
    add("--priority-class", metavar="NAME", help="a WorkloadPriorityClass for queued tasks")
    add("--queue-timeout", metavar="DURATION", help="the longest wait in a queue; default: 30m")
    add("--toleration", action="append", metavar="KEY[=V][:EFFECT]", help="tolerate this taint too")
    add("--image", metavar="REF", help="the nccl-tests image, in place of the shape's")
    add("--probe-image", metavar="REF", help=f"the nvidia-smi probe's; default: {PROBE_IMAGE}")
    add("--image-mirror", metavar="REGISTRY", help="pull from here; see `seatrial images`")
    add("--image-pull-secret", action="append", metavar="NAME", help="a Secret in the namespace")
    add("--label-gpus", action="store_true", help="label the GPU nodes that a probe identifies")
    add("--snapshot", type=Path, metavar="FILE", help="a stored snapshot in place of a fresh one")
    add("--poll-interval", type=float, metavar="SECONDS", help="if watches fail; default: 5")
    add("--reports", type=Path, metavar="DIR", help="default: reports")
    add("--metrics", type=Path, metavar="FILE", help="write the results as Prometheus text")
    add(
        "--incomplete-exit-code",
        type=int,
        metavar="N",
        help="if incomplete but not failed; default: 1",
    )
    # `seatrial validate` gives it, so that it never ends as a plain run of other tests.
    add("--seatrial-validate", action="store_true", help=argparse.SUPPRESS)


def any_given(config: pytest.Config) -> bool:
    """Whether the user gave one of our options, including those that fixture modules add."""
    options = config._parser.getgroup("seatrial").options
    return any(config.getoption(option.dest) not in (None, False) for option in options)


def run_options(config: pytest.Config) -> RunOptions:
    option = config.option
    code = 1 if option.incomplete_exit_code is None else option.incomplete_exit_code
    if not 0 <= code <= 255:
        raise BadInput(f"--incomplete-exit-code {code}: expected 0 to 255")
    return RunOptions(
        recipes=option.recipe or (),
        mixins=option.mixins or (),
        filters=Filters.parse(
            option.node_selector or (),
            option.exclude_node or (),
            option.idle_only,
            option.max_nodes,
            option.toleration or (),
            option.node or (),
            option.skip_cordoned,
        ),
        snapshot=option.snapshot,
        lab=option.lab,
        label_gpus=option.label_gpus,
        confirmed=option.yes,
        collect_only=option.collectonly,
        reports=option.reports or Path("reports"),
        redact=option.redact,
        push=option.push,
        carry_on=option.carry_on,
        baseline=option.baseline,
        metrics=option.metrics and option.metrics.absolute(),
        incomplete_exit_code=code,
    )
