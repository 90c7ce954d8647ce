"""The verdict of gpu-burn-in: right results in every round, and full speed in the last."""

from collections.abc import Iterable

from seatrial.checks.context import CheckContext
from seatrial.checks.dcgm.counters import judge_counters, judge_slowdowns
from seatrial.checks.dcgm.judge import NO_DCGM
from seatrial.checks.dcgm.needs import burn_in_rounds
from seatrial.checks.dcgm.parser import DcgmReport
from seatrial.checks.dcgm.results import judge_diagnosis, read_diagnosis
from seatrial.fleet.figures import Figure, Reading, judge_figure
from seatrial.fleet.nvidia.scripts import Transcript
from seatrial.fleet.tally import Tally
from seatrial.verdicts import Verdict
from seatrial.wording import count

THROUGHPUT = Figure(
    "late throughput",
    "GFLOPS",
    "gpu-burn-in.throughput",
    "check the GPU's cooling and power limit; if they are sound, send the node back",
    by_gpu=True,
)


def judge_burn_in(nodes: Iterable[Transcript], context: CheckContext) -> Verdict:
    tally, settings = Tally(), context.recipe.diagnostics
    readings: list[Reading] = []
    rounds, each = burn_in_rounds(settings)
    for node in tally.each(nodes):
        gpus = context.gpus_of(node.node)
        if last := _judge_rounds(tally, node, rounds, context):
            readings += _throughput(tally, node, last, gpus)
        judge_slowdowns(tally, node, gpus)
        judge_counters(tally, node)
    tally.extra |= {"rounds": rounds, "loadSeconds": rounds * each}
    throughput = judge_figure(tally, THROUGHPUT, readings, context.recipe)
    return tally.verdict([f"{settings.burn_in} of load in {count(rounds, 'round')}", throughput])


def _judge_rounds(
    tally: Tally, node: Transcript, rounds: int, context: CheckContext
) -> DcgmReport | None:
    """Returns the last round, if the node got through all of them."""
    gpus, noted = context.gpus_of(node.node), context.recipe.diagnostics.dcgm_notes
    diagnosis = None
    for number in range(1, rounds + 1):
        output = tally.section(node, f"round {number}", NO_DCGM)
        if not output or not (diagnosis := read_diagnosis(tally, node.node, output)):
            return None
        judge_diagnosis(tally, node, diagnosis, ["diagnostic"], gpus, noted)
        if tally.troubled(node.node):
            tally.note(node.node, f"its burn-in ended in round {number} of {rounds}")
            return None
    return diagnosis


def _throughput(tally: Tally, node: Transcript, last: DcgmReport, gpus: int) -> list[Reading]:
    readings = [
        Reading(node.node, speed, node.product, None, node.gpu(result.gpu), f"GPU {result.gpu}")
        for result in last.results
        if result.gpu is not None and (speed := result.gigaflops) is not None
    ]
    if len(readings) < gpus:
        tally.doubt(
            node.node,
            f"DCGM gave a throughput for {len(readings)} of {count(gpus, 'GPU')}, as early "
            "releases of version 4 do; set a later spec.diagnostics.dcgmImage",
        )
    return readings
