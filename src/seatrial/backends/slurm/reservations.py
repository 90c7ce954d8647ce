"""Reservations, as scontrol shows them."""

import re
from dataclasses import dataclass

from seatrial.backends.slurm.commands import Slurm
from seatrial.backends.slurm.topology import expand

_ROW = re.compile(r"^ReservationName=(\S+) StartTime=(\d+) .*?\bNodes=(\S*)", re.M)


@dataclass(frozen=True)
class Reservation:
    start: int
    """In seconds since the epoch."""
    nodes: frozenset[str]


def read_reservations(slurm: Slurm) -> dict[str, Reservation]:
    rows = _ROW.findall(slurm.query("scontrol", "-o", "show", "reservation"))
    return {name: Reservation(int(start), frozenset(expand(nodes))) for name, start, nodes in rows}
