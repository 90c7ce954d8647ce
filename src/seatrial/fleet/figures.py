"""Holding what each node measured against a floor and against its peers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from seatrial.fleet import peers
from seatrial.fleet.nvidia.boards import PublishedFloor
from seatrial.fleet.readings import constraint_row
from seatrial.fleet.tally import Tally
from seatrial.recipes.kinds import Quantity
from seatrial.recipes.recipe import Recipe, Requirement
from seatrial.verdicts import Finding, GpuId, Outcome
from seatrial.wording import count, figure


@dataclass(frozen=True)
class Figure:
    """Something that each node measures, of which more is better."""

    name: str
    unit: str
    constraint: str
    """The constraint by which a recipe replaces the published floor."""
    remedy: str
    host_bound: bool = False
    """The host decides it too, so a floor that no GPU reaches may not be for this machine."""
    by_gpu: bool = False
    """Each GPU is a peer. Otherwise a node's worst reading is compared with other nodes' worst."""


@dataclass(frozen=True)
class Reading:
    node: str
    value: float
    product: str
    """Only the same GPUs are peers."""
    floor: PublishedFloor | None = None
    gpu: GpuId | None = None
    subject: str = ""
    """Which part of the node, such as `GPU 3`."""


def judge_figure(tally: Tally, what: Figure, readings: Sequence[Reading], recipe: Recipe) -> str:
    """Adds findings and `extra["figures"]` to the tally, and returns a part of the summary."""
    if not readings:
        return ""
    stated, accused = recipe.constraint(what.constraint), set()
    worst: dict[str, Reading] = {}
    for reading in readings:
        if reading.value <= worst.get(reading.node, reading).value:
            worst[reading.node] = reading
    low, high = min(r.value for r in worst.values()), max(r.value for r in worst.values())
    if stated:
        _record(tally, what, stated, low, high)
        if stated.severity == "warning":
            for reading in (r for r in worst.values() if not stated.holds(r.value)):
                tally.note(reading.node, f"warning: {what.name} needs {stated.describe()}")
            stated = None
    for product in dict.fromkeys(reading.product for reading in worst.values()):
        alike = [reading for reading in readings if reading.product == product]
        accused |= _judge_alike(tally, what, alike, worst, stated)
    floor = _floor(what, stated, readings)
    values = {node: round(reading.value, 2) for node, reading in worst.items()}
    drawn = {"name": what.name, "unit": what.unit, "floor": floor, "values": values}
    tally.extra.setdefault("figures", []).append(drawn | {"outliers": sorted(accused)})
    for node, value in values.items():
        tally.readings.setdefault(node, {})[f"{what.name} ({what.unit})"] = value
        row = {"node": node, "figure": what.name, "worst": worst[node].subject}
        tally.table.append(row | {"value": value, "unit": what.unit})
    span = " to ".join(dict.fromkeys(map(figure, (low, high))))
    return f"{what.name} {span} {what.unit}, " + (f"needs >= {floor:g}" if floor else "no floor")


def _judge_alike(
    tally: Tally,
    what: Figure,
    alike: Sequence[Reading],
    worst: dict[str, Reading],
    stated: Requirement | None,
) -> set[str]:
    """Judges nodes with the same GPUs, and returns those that it accuses."""
    nodes = [worst[node] for node in dict.fromkeys(reading.node for reading in alike)]
    compared = alike if what.by_gpu else nodes
    values = {reading: reading.value for reading in compared}
    losses, ahead = peers.outliers(values), peers.far_ahead(values)
    under = [r for r in nodes if r.floor and r.value < r.floor.value and not stated]
    # When no part of any node reaches the floor, the cause is one that they share.
    shared = bool(under) and all(r.floor and r.value < r.floor.value for r in alike)
    shared &= what.host_bound or len(nodes) > 1
    if shared:
        tally.findings.append(_all_under(what, [r for r in under if r not in losses] or under))
    accused = set()
    for reading in nodes:
        needs, loss = _missed_floor(reading, stated, shared), losses.get(reading)
        if needs or loss:
            accused.add(reading.node)
            remedy = stated.remediation if stated else None
            _accuse(tally, replace(what, remedy=remedy or what.remedy), reading, needs, loss)
        elif reading.value <= 0:
            tally.doubt(reading.node, f"{what.name} was 0, so nothing was measured")
        elif stated or reading.floor:
            continue
        elif ahead and reading not in ahead:
            tally.doubt(
                reading.node,
                f"{what.name} is far below the {figure(ahead[0].value)} {what.unit} of "
                f"{ahead[0].node}, and no published floor says which is right; set the constraint "
                f"{what.constraint}",
            )
        elif len(compared) == 1:
            tally.doubt(
                reading.node,
                f"{what.name} has no published floor on this machine, and no peer to compare "
                f"with; test more nodes at once, or set the constraint {what.constraint}",
            )
    return accused


def _missed_floor(reading: Reading, stated: Requirement | None, shared: bool) -> str | None:
    if stated:
        return None if stated.holds(reading.value) else stated.describe()
    if reading.floor and reading.value < reading.floor.value and not shared:
        return f">= {reading.floor.value:g} ({reading.floor.source})"
    return None


def _accuse(
    tally: Tally, what: Figure, reading: Reading, needs: str | None, loss: float | None
) -> None:
    measured = f"{figure(reading.value)} {what.unit}"
    seen = f"{reading.subject}: " if reading.subject else ""
    seen += f"{what.name} is {measured}"
    seen += f", {loss:.0%} below its peers" if loss else ""
    seen += f", needs {needs}" if needs else ""
    details = {"gpu": reading.gpu, "measured": measured, "required": needs or "its peers' level"}
    tally.fault(reading.node, f"slow {what.name}", seen, what.remedy, **details)


def _all_under(what: Figure, under: Sequence[Reading]) -> Finding:
    floor = next(reading.floor for reading in under if reading.floor)
    level = figure(median(reading.value for reading in under))
    text = (
        f"{what.name} is about {level} {what.unit} on {count(len(under), 'node')} alike, needs "
        f">= {floor.value:g} ({floor.source}); look for a setting that they share, or, if the "
        f"machine is built so, set the constraint {what.constraint}"
    )
    outcome = Outcome.INCOMPLETE if what.host_bound else Outcome.FAILED
    nodes = tuple(reading.node for reading in under)
    return Finding(outcome, text, reason=f"slow {what.name} on all nodes", in_doubt=nodes)


def _floor(what: Figure, stated: Requirement | None, readings: Sequence[Reading]) -> float | None:
    """The one to show: the recipe's, or else the lowest that a node was held to."""
    if not stated:
        return min((reading.floor.value for reading in readings if reading.floor), default=None)
    limits = [limit for clause in Quantity(what.unit).limits(stated) for limit in clause]
    return min((float(limit) for symbol, limit in limits if symbol.startswith(">")), default=None)


def _record(tally: Tally, what: Figure, stated: Requirement, low: float, high: float) -> None:
    """Records the lowest and highest value against the constraint; the evidence lists no nodes."""
    tally.remarks.append(f"{what.name} needs {stated.describe()}")
    tally.extra.setdefault("constraints", []).extend(
        constraint_row(stated, str(v), stated.holds(v)) for v in dict.fromkeys((low, high))
    )
