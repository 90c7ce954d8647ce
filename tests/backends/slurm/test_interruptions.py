"""What a live site does to a job from outside, on real Slurm."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from seatrial.fleet.filters import Filters
from seatrial.tasks import Cause, Task
from support.files import write
from support.slurm_lab import running_slurm

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("slurm-interruptions")]

POOLS = [{"name": "gpu", "machine": "a3-highgpu-2g", "count": 2}]
QUICK = Task(None, ["true"], gpus="all")
TIDY = Task(None, ["sh", "-c", "trap 'exit 0' TERM; sleep 603 & wait"], gpus="all", seconds=90)


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """While this file exists, the epilog keeps an ended job in the state COMPLETING."""
    return tmp_path_factory.mktemp("epilog") / "gate"


@pytest.fixture(scope="module")
def cluster(gate):
    epilog = write(gate.with_name("epilog"), f"#!/bin/sh\nwhile [ -e {gate} ]; do sleep 0.1; done")
    epilog.chmod(0o700)
    conf = ["PreemptType=preempt/partition_prio", "PreemptMode=CANCEL", f"Epilog={epilog}"]
    conf += ["PartitionName=urgent Nodes=ALL PriorityTier=9"]
    with running_slurm(pools=POOLS, slurm={"standIns": False, "conf": conf}) as lab:
        yield lab


def interrupted(lab, session, strike):
    """The outputs of a task that is struck once it runs on both nodes."""
    with ThreadPoolExecutor() as pool:
        outputs = pool.submit(session.on_nodes, TIDY)
        lab.until(lambda: [*lab.processes().values()].count("sleep 603 ") == 2)
        strike()
        return outputs.result()


def test_a_preempted_program_that_exits_0_has_no_result_and_the_run_queues_again(cluster, gate):
    urgent = "sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true"
    gate.touch()
    with cluster.session() as session, ThreadPoolExecutor() as pool:
        try:
            outputs = interrupted(cluster, session, lambda: cluster(*urgent))
            later = pool.submit(session.on_nodes, QUICK)
            cluster.until(lambda: later.done() or "seatrial" in str(cluster.jobs("pending")))
        finally:
            gate.unlink()
        assert {each.problem and each.problem.cause for each in outputs.values()} == {Cause.EVICTED}
        assert all(each.succeeded for each in later.result().values()), later.result()


def test_under_idle_only_a_node_that_another_job_took_is_not_waited_for(cluster):
    with cluster.session(queue_seconds=20) as session:
        session.cohort = replace(session.cohort, filters=Filters(idle_only=True))
        theirs = cluster.occupy("gpu-0")
        try:
            first, second = session.on_nodes(QUICK), session.on_nodes(QUICK)
        finally:
            cluster("scancel", theirs)
    assert "another job" in first["gpu-0"].problem.text
    assert first["gpu-1"].succeeded and second["gpu-1"].succeeded


def test_a_step_that_is_cancelled_or_loses_its_node_has_no_result_though_srun_exits_0(cluster):
    def strike():
        (step,) = cluster("squeue", "-h", "--steps", "--nodelist=gpu-1", "-O", "StepID:").split()
        cluster("scancel", step)
        cluster("scontrol", "update", "nodename=gpu-0", "state=down", "reason=dead")

    with cluster.session() as session:
        outputs = interrupted(cluster, session, strike)
    assert not any(each.succeeded for each in outputs.values()), outputs
    assert outputs["gpu-0"].problem.cause is Cause.NODE_LOST
    assert not outputs["gpu-1"].problem.cause.is_fault


def test_a_task_right_after_a_restart_of_slurmctld_runs_in_the_same_job():
    with running_slurm(pools=POOLS) as lab, lab.session() as session:
        session.on_nodes(QUICK)
        with lab.restarted_controller():
            outputs = session.on_nodes(QUICK)
            assert all(each.succeeded for each in outputs.values()), outputs
            assert len(lab.jobs("all")) == 1
            session.backend.finish()
