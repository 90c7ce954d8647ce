"""The jobs of our runs: the user's own, with both our name and our comment."""

import os
import socket
from dataclasses import dataclass

from seatrial.backends.slurm.commands import Slurm
from seatrial.backends.slurm.jobs import OWNER
from seatrial.backends.slurm.site import JOB_PREFIX, SlurmSite


@dataclass(frozen=True)
class OurJob:
    id: int
    run: str
    state: str
    host: str
    pid: int

    @property
    def spared_because(self) -> str | None:
        """Why its run may still be going on."""
        if self.host != socket.gethostname():
            return f"was started on {self.host}"
        try:
            os.kill(self.pid, 0)
        except OSError:  # Gone, or by now another user's process.
            return None
        return "is alive"


def find_jobs(slurm: Slurm, site: SlurmSite) -> list[OurJob]:
    only = [f"--user={os.getuid()}", *(site.placement() or ["--all"])]
    layout = "JobID:|,State:|,Name:|,Comment:"
    jobs = []
    for line in slurm.query("squeue", "-h", *only, "-O", layout).split("\n"):
        match [cell.strip() for cell in line.split("|")]:
            case [number, state, name, comment] if name.startswith(JOB_PREFIX):
                owner, _, rest = comment.partition(":")
                host, _, pid = rest.rpartition(":")
                if owner == OWNER and pid.isdecimal() and state != "COMPLETING":
                    run = name.removeprefix(JOB_PREFIX)
                    jobs.append(OurJob(int(number), run, state, host, int(pid)))
    return jobs
