"""A case on real Slurm, whose controller is restarted or one of whose nodes dies."""

import os
import re
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from seatrial.waiting import Deadline, TimedOut, wait_for
from support.campaign.running import hold, run_with_upset
from support.slurm_lab import running_slurm

_LONGEST_OUTAGE = 25


def run_on_slurm(case, folder):
    with running_slurm(None, **case.scenario) as lab, ExitStack() as stack:
        logs = Path(lab.env["SLURM_CONF"]).with_name("logs")

        def tasks_started():
            return sum(log.read_text().count("launch task") for log in logs.glob("gpu-*"))

        def upset():
            if case.upset.startswith("slurmctld"):
                number = signal.SIGKILL if case.upset.endswith("killed") else signal.SIGTERM
                _restart_controller(lab, number, case.dice.uniform(0, _LONGEST_OUTAGE), stack)
            else:
                number = signal.SIGKILL if case.upset.endswith("killed") else signal.SIGSTOP
                _signal_node(lab, f"gpu-{case.dice.randrange(case.count)}", number)
            return True

        run_with_upset(case, folder, ["--slurm"], tasks_started, upset, lab.env)
        _check_jobs(case, lab)


def _processes(lab, pattern):
    return [pid for pid, line in lab.processes().items() if re.search(pattern, line)]


def _restart_controller(lab, number, outage, stack):
    (pid,) = _processes(lab, r"slurmctld\S* -D")
    (munged,) = _processes(lab, r"munged\S* --foreground")
    entries = Path(f"/proc/{munged}/environ").read_text().split("\0")
    env = dict(entry.split("=", 1) for entry in entries if entry)
    os.kill(pid, number)
    lab.until(lambda: pid not in lab.processes(), "slurmctld to end")
    time.sleep(outage)
    enter = ["nsenter", f"--target={munged}", "--net", "--uts", "--pid", "--mount"]
    enter += ["--user", "--preserve-credentials"] if os.geteuid() else []
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    # It joins the lab's process table, so it ends with the lab. nsenter only waits for it.
    entered = subprocess.Popen([*enter, "slurmctld", "-D", "-i"], env=env, **quiet)
    stack.callback(entered.wait)
    stack.callback(_signal, lambda: _processes(lab, r"^\S*slurmctld\S* -D"), signal.SIGKILL)


def _signal_node(lab, node, number):
    """Each node has a host name, and so a UTS namespace, of its own."""
    (slurmd,) = _processes(lab, rf"slurmd\S* .*-N {node} ")
    host = Path(f"/proc/{slurmd}/ns/uts").readlink()

    def on_the_node():
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "ns/uts").readlink() == host:
                    yield int(folder.name)

    _signal(on_the_node, number)


def _signal(find, number):
    for pid in list(find()):
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def _check_jobs(case, lab):
    def leaks():
        return lab.jobs() + _processes(lab, r"\b(srun|salloc)\b")

    with suppress(TimedOut):
        wait_for(lambda: not leaks(), Deadline(20), "the last job", interval=0.5)
    left, jobs = leaks(), lab.jobs("all")
    hold(case, {"a second job": len(jobs) > 1 and not case.struck, f"a leak: {left}": left})
