"""`dcgmi diag` as a task: once at a level, or its checked GEMM in rounds."""

import math
from pathlib import Path

from seatrial.checks.context import CheckContext
from seatrial.checks.dcgm.results import PERSISTENCE_MODE
from seatrial.fleet.nvidia.scripts import DRIVER_ENV, script_command
from seatrial.recipes.diagnostics import Diagnostics
from seatrial.recipes.durations import seconds
from seatrial.tasks import Task

IMAGE = "nvcr.io/nvidia/cloud-native/dcgm:4.6.0-1-ubuntu24.04"
"""The GPU operator's."""
_HERE = Path(__file__).parent
_ADDED_BY_LEVEL = (
    ("software",),
    ("memory", "pcie"),
    ("diagnostic", "memory_bandwidth", "targeted_stress", "targeted_power"),
    ("memtest",),
)
_MINUTES_BY_LEVEL = (1, 10, 35, 135)
_PARAMETERS = {
    # Without is_allowed, a GPU that DCGM's table lacks is skipped. A container cannot bind memory.
    "memory": "memory.is_allowed=true",
    "pcie": "pcie.is_allowed=true;pcie.dont_bind_numa=1",
    "diagnostic": "diagnostic.is_allowed=true",
}
_START_SECONDS = 900
"""For pulling the image."""
_ROUND_SECONDS, _MAX_ROUNDS, _ROUND_OVERHEAD = 150, 48, 30


def required_tests(level: int) -> list[str]:
    return [test for added in _ADDED_BY_LEVEL[:level] for test in added]


def diag_task(context: CheckContext) -> Task:
    level = context.recipe.diagnostics.dcgm_level
    parameters = ";".join(
        _PARAMETERS[test] for test in required_tests(level) if test in _PARAMETERS
    )
    expected = 60 * _MINUTES_BY_LEVEL[level - 1]
    limit = 2 * expected + 300
    command = script_command(_HERE / "diag.sh", str(level), parameters, str(limit))
    return _task(context, command, "dcgm", expected, limit)


def burn_in_rounds(settings: Diagnostics) -> tuple[int, int]:
    """How many, and the seconds of each. A node stops after a bad one, and the last is timed."""
    total = seconds(settings.burn_in)
    rounds = min(_MAX_ROUNDS, max(1, int(total // _ROUND_SECONDS)))
    return rounds, math.ceil(total / rounds)


def burn_in_task(context: CheckContext) -> Task:
    settings = context.recipe.diagnostics
    rounds, each = burn_in_rounds(settings)
    harmless = "|".join(map(str, (PERSISTENCE_MODE, *settings.dcgm_notes)))
    command = script_command(_HERE / "burn-in.sh", str(rounds), str(each), harmless)
    expected = rounds * (each + _ROUND_OVERHEAD)
    return _task(context, command, "burnin", expected, rounds * (each + 4 * _ROUND_OVERHEAD))


def _task(context: CheckContext, command: list[str], name: str, expected: int, limit: int) -> Task:
    image = context.recipe.diagnostics.dcgm_image or IMAGE
    return Task(
        image, command, DRIVER_ENV, "all", limit + _START_SECONDS, name, expected_seconds=expected
    )


CHECKS = {
    "dcgm-diag": lambda context: [diag_task(context)],
    "gpu-burn-in": lambda context: [burn_in_task(context)],
}
