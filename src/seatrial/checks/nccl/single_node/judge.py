"""Only a whole run with checked values gives a figure, and only hardware errors accuse."""

import re
from collections.abc import Callable, Iterable

from seatrial.checks.context import CheckContext
from seatrial.checks.nccl.failures import explain_failure
from seatrial.checks.nccl.parser import parse_log
from seatrial.checks.nccl.runs import NcclRun
from seatrial.checks.nccl.single_node.tasks import COLLECTIVES, collective_tasks, message_size
from seatrial.fleet.figures import Figure, Reading, judge_figure
from seatrial.fleet.nvidia.boards import PublishedFloor, published_floor
from seatrial.fleet.nvidia.scripts import Section, Transcript, transcripts
from seatrial.fleet.tally import Tally
from seatrial.recipes.recipe import Recipe
from seatrial.recipes.shapes import size_in_bytes
from seatrial.tasks import Output, Task
from seatrial.verdicts import Verdict
from seatrial.wording import binary_size, clipped

_HARDWARE = re.compile(r"uncorrectable (ECC|NVLink) error|GPU is lost", re.IGNORECASE)
_FLOOR_BYTES = 4 * 2**30
"""Smaller messages do not reach the published figures."""
_REMEDY = "see gpu-links and `--with diagnostics` for the GPU or link, then reset or send it back"


def measure_collective(run: Callable[[Task], dict[str, Output]], context: CheckContext) -> Verdict:
    """Runs the check's collective on each node, if its nodes have one to run, and judges it."""
    if tasks := collective_tasks(context):
        return judge_collective(transcripts(run(tasks[0])), context)
    return Verdict("nothing to measure, as a node has one GPU")


def judge_collective(nodes: Iterable[Transcript], context: CheckContext) -> Verdict:
    tally, readings, collective = Tally(), [], COLLECTIVES[context.check]
    size = size_in_bytes(message_size(context))
    for node in tally.each(nodes):
        log = tally.section(node, "nccl", "check spec.nccl.binary and the image")
        if log:
            readings += read_log(
                tally, node.node, node.product, log, collective, context.gpus, size
            )
    return conclude(tally, readings, context.check, context.recipe, size)


def read_log(
    tally: Tally, node: str, product: str, log: Section, collective: str, gpus: int, size: int
) -> list[Reading]:
    """The node's figure, if its run was sound."""
    run = _sound_run(tally, node, log, collective, gpus, size)
    if not run or not run.largest:
        return []
    floor = _floor(product, log, run, collective, gpus) if size >= _FLOOR_BYTES else None
    return [Reading(node, run.largest.out_of_place.busbw, product, floor)]


def conclude(
    tally: Tally, readings: list[Reading], check: str, recipe: Recipe, size: int
) -> Verdict:
    name = COLLECTIVES[check].replace("_", "-")
    figure = Figure(f"{name} inside the node", "GB/s", check, _REMEDY)
    summary = judge_figure(tally, figure, readings, recipe)
    return tally.verdict([summary and f"{summary}, at {binary_size(size)}"])


def _floor(
    product: str, log: Section, run: NcclRun, collective: str, gpus: int
) -> PublishedFloor | None:
    """The published floor. The higher one, for NVLS, applies only where the log shows NVLS."""
    plain = published_floor(product, collective, gpus)
    if not run.transport.nvls or re.search(r"NCCL_(ALGO|PROTO|NVLS_\w+) set by", log.text):
        return plain
    return published_floor(product, f"{collective}-nvls", gpus) or plain


def _sound_run(
    tally: Tally, node: str, log: Section, collective: str, gpus: int, size: int
) -> NcclRun | None:
    runs = parse_log(log.text.splitlines())
    run = runs[0] if len(runs) == 1 else NcclRun()
    if run.wrong_sizes or run.out_of_bounds:
        remedy = "suspect GPU memory or a link that corrupts data; do not train on it"
        tally.fault(node, "wrong values", f"{collective} gave wrong values", remedy)
    elif broken := [line for line in (*run.errors, *run.warnings) if _HARDWARE.search(line)]:
        remedy = "read its kernel log, then reset the GPU or send the node back"
        tally.fault(node, "GPU error under load", clipped(broken[0], 300), remedy)
    elif run.errors:
        tally.doubt(node, explain_failure(run.errors, run.warnings).text)
    elif run.reduced_max_bytes and run.reduced_max_bytes < size:
        limit = binary_size(run.reduced_max_bytes)
        tally.doubt(node, f"its GPUs hold messages of {limit} at most; lower spec.nccl.maxBytes")
    elif log.exit_code or not run.clean or not run.largest:
        tally.doubt(node, f"{collective} gave no whole table ({log.ending}); see its log")
    elif not run.values_checked:
        tally.doubt(node, "the values were not checked (N/A)")
    elif run.collective != collective:
        tally.doubt(node, f"it ran {run.collective}, not {collective}; check spec.nccl.binary")
    elif len(run.hosts) != gpus or run.largest.size < size * 0.99:  # Sizes are rounded per rank.
        ran = f"{len(run.hosts)} GPUs at {binary_size(run.largest.size)}"
        tally.doubt(node, f"it ran on {ran}, not on {gpus} at {binary_size(size)}")
    else:
        return run
    return None
