"""A user's per-node check gets the guards that ours get, and can neither miss nor accuse a node."""

from dataclasses import replace

import pytest

from seatrial import BadInput, Cause, Problem, Task
from seatrial.backends.kubernetes.api.resources import PODS
from support.clusters import leftovers, pool, snapshot_of
from support.files import overlay, write
from support.memory import MemoryBackend

VALIDATORS = """
import pytest
from seatrial import Task, Verdict, fault

@pytest.mark.check("bare")
def test_bare(on_each_node):
    outputs = on_each_node(Task(image="example.com/tools/df:1", command=["sh", "-c", "exit 0"]))
    assert all(output.exit_code == 0 for output in outputs.values())

@pytest.mark.check("recorded")
def test_recorded(on_each_node, record):
    outputs = on_each_node(Task(command=["df"], gpus="all"))
    full = [node for node, output in outputs.items() if "100%" in output.log]
    verdict = record(Verdict("disks", [fault(f"{node} is full", [node]) for node in full]))
    assert verdict.passed, verdict
"""
EVICTED = Problem(Cause.EVICTED, "it was evicted", ("gpu-1",))


@pytest.fixture
def site(tmp_path):
    write(tmp_path / "recipes/validators/test_mine.py", VALIDATORS)

    def flags(*checks):
        overlay(tmp_path / "recipes", "mine", validation={"deployment": {"checks": list(checks)}})
        return "--recipe", "mine"

    return flags


def fleet(answers=None, count=3, **scenario):
    snapshot = snapshot_of(None, pools=[pool("hgx-h100", count)], **scenario)
    return MemoryBackend(snapshot, lambda task, nodes: (answers or {}).get(nodes[0], "3%"))


def test_each_node_s_log_is_in_the_bundle_and_the_bad_one_is_named(in_memory, site):
    run = in_memory(fleet({"gpu-2": "100%"}), *site("recorded"))
    assert (run.code, run.result("recorded")["extra"]["culprits"]) == (1, ["gpu-2"])
    logs = {path.name: path.read_text() for path in run.bundle().glob("logs/*.log")}
    assert logs == {
        f"recorded-generic-h100-gpu-{n}.log": text for n, text in enumerate(["3%", "3%", "100%"])
    }


@pytest.mark.parametrize("check", ["bare", "recorded"])
@pytest.mark.parametrize(
    ("answers", "faults", "said"),
    [
        ({"gpu-1": EVICTED}, [], "gpu-1: unmeasured: it was evicted"),
        ({}, [{"nodes": ["gpu-1"], "cordoned": True}], "gpu-1: out of service"),
    ],
)
def test_a_node_without_a_result_is_neither_passed_nor_accused(
    in_memory, site, check, answers, faults, said
):
    run = in_memory(fleet(answers, faults=faults), *site(check))
    result = run.result(check)
    assert (run.code, result["status"], result["extra"]["nodesTested"]) == (1, "other", 2)
    assert said in result["message"] and not result["extra"]["culprits"]


def test_the_summary_counts_the_nodes_without_a_result(in_memory, site):
    run = in_memory(fleet({"gpu-1": EVICTED}), *site("recorded"))
    assert "disks; 1 other node not tested" in run.stdout


def test_a_loop_over_no_outputs_is_no_pass(in_memory, site):
    run = in_memory(fleet({f"gpu-{n}": EVICTED for n in range(3)}), *site("bare"))
    assert (run.code, run.statuses()) == (1, {"bare": "other"}) and "ran on no node" in run.stdout


def test_many_real_nodes_need_consent(in_memory, site):
    backend = fleet(count=17)
    real = (replace(node, simulated=False) for node in backend.cluster_snapshot.nodes)
    backend.cluster_snapshot = backend.cluster_snapshot.with_nodes(real)
    run = in_memory(backend, *site("bare"))
    assert (run.code, backend.ran) == (1, []) and "Add --yes" in run.stdout
    assert (in_memory(backend, *site("bare"), "--yes").code, len(backend.ran)) == (0, 17)


def test_nothing_runs_if_the_preflight_finds_something(in_memory, site):
    backend = replace(fleet(), missing=("not run: no right to do so",))
    run = in_memory(backend, *site("bare"))
    assert (run.code, backend.ran) == (1, []) and "no right to do so" in run.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "df -h"},
        {"command": []},
        {"command": ["df"], "gpus": -1},
        {"command": ["df"], "env": {"N": 1}},
        {"command": ["df"], "seconds": 0},
        {"command": ["df"], "name": "My Task"},
    ],
)
def test_a_wrong_task_is_refused_by_the_name_of_its_field(arguments):
    with pytest.raises(BadInput, match=f"Task's {list(arguments)[-1]}"):
        Task(**arguments)


def test_its_image_and_rights_are_listed_and_its_pods_are_ours(lab, seatrial, site):
    flags = site("bare")
    assert seatrial("images", *flags).stdout == "example.com/tools/df:1\n"
    assert "pods/log" in seatrial("rbac", *flags).stdout
    simulation, seen = lab(faults=[{"nodes": ["a3mega-0"], "taints": ["team=a:NoSchedule"]}]), {}
    simulation.watcher.follow(
        PODS, "seatrial", keep=lambda pod: seen.setdefault(pod["metadata"]["name"], pod)
    )
    run = seatrial.validate(simulation, *flags, "--toleration", "team", "--image-mirror", "m.test")
    assert (run.code, leftovers(simulation)) == (0, []), run.output
    images = [pod["spec"]["containers"][0]["image"] for pod in seen.values()]
    assert images == ["m.test/tools/df:1"] * 2
