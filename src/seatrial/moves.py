"""Keeps the modules and names of release 0.1.0 importable where they were.

An old path gives a view of the new module, so both hand out the same objects.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_K8S = "backends.kubernetes"

MODULES = {
    "compute": "stockout.compute",
    "fleet.health": "checks.gpu_health.judge",
    "fleet.inventory": "checks.inventory.judge",
    "fleet.selectors": f"{_K8S}.selectors",
    "fleet.smi": "fleet.nvidia.smi",
    "fleet.taints": f"{_K8S}.taints",
    "kube": f"{_K8S}.api",
    "kube.snapshots": f"{_K8S}.snapshots",
    "lab.stockout": "stockout.rig",
    "lab.stockout.keeper": "stockout.rig.supervisor",
    "lab.stockout.rig": "stockout.rig.launch",
    "lab.stockout.simulator": "stockout.simulator",
    "nccl": "checks.nccl",
    "nccl.verdict": "checks.nccl.judge",
    "plugin.fixtures.slurm": "plugin.fixtures.stockout",
    "plugin.plan": "run.plan",
    "plugin.planning": "run.planning",
    "plugin.preflight": "run.preflight",
    "plugin.progress": "run.progress",
    "plugin.publishing": "run.publishing",
    "plugin.record": "run.record",
    "plugin.run": "run.session",
    "power": "stockout.power",
    "power.setback": "stockout.power.failures",
    "slurm": "backends.slurm",
    "slurm.resume_file": "stockout.power.resume_file",
    "workloads": _K8S,
    "workloads.expected": "checks.expected_resources.judge",
    "workloads.fleet_scan": "checks.nccl.scan.rounds",
    "workloads.labeling": "checks.labeling.labels",
    "workloads.nccl": "checks.nccl.all_reduce",
    "workloads.nccl_job": f"{_K8S}.group_jobs",
    "workloads.nccl_plan": "checks.nccl.tasks",
    "workloads.operator": "checks.operator.judge",
    "workloads.probe": f"{_K8S}.node_pods",
    "workloads.roundtrip": "checks.roundtrip",
    "workloads.roundtrip.cleanup": f"{_K8S}.queue_cleanup",
    "workloads.roundtrip.installation": f"{_K8S}.installation",
    "workloads.roundtrip.sight": "checks.roundtrip.feeds",
    "workloads.stockout": "stockout",
}
"""Old path to new, under `seatrial`. A package takes along the modules that have no line."""

NAMES: dict[str, dict[str, str]] = {
    "documents.text": {"encoding_of": "json:detect_encoding"},
    "evidence.registry": {"Reference": ".evidence.registry:OciReference"},
    "fleet.fabrics": {"GKE_NETWORK Nics discover_nics nic_findings nic_inventory": f".{_K8S}.nics"},
    "fleet.nodes": {"PROBED read_node": f".{_K8S}.nodes", "quantity": f".{_K8S}.api.quantities"},
    "fleet.snapshot": {"gpus_held": f".{_K8S}.snapshots", "load_node_dump": f".{_K8S}.node_dumps"},
    "kube.resources": {"path_of": ".moves:_path_of", "resource_of": ".moves:_resource_of"},
    "lab.programs": {"environment limit": ".lab.pods"},
    "lab.stockout.plan": {"Plan": ".stockout.rig.plan:RigPlan"},
    "nccl.runs": {"Run": ".checks.nccl.runs:NcclRun"},
    "nccl.verdict": {"Path": ".checks.nccl.judge:Route"},
    "plugin.fixtures.core": {"cluster": ".plugin.fixtures.kubernetes"},
    "plugin.outcomes": {"coverage": ".run.results"},
    "plugin.record": {"RECORD": ".plugin.stash"},
    "plugin.run": {"RUN": ".plugin.stash"},
    "power.setback": {"Setback": ".stockout.power.failures:Failure"},
    "recipes.merge": {"apply_mixin": ".recipes.mixins"},
    "recipes.models": {"seconds": ".recipes.durations", "XidAction": ".recipes.diagnostics"},
    "slurm.state": {"Node": ".backends.slurm.state:NodeState"},
    "workloads.images": {"mirrored": ".backends.settings"},
    "workloads.labeling": {"Policy": ".checks.labeling.labels:LabelPolicy"},
    "workloads.leases": {"Pulses": f".{_K8S}.leases:Heartbeats"},
    "workloads.nccl_plan": {
        "AllReduce plan_all_reduce": ".checks.nccl.plan",
        "CONTAINER": f".{_K8S}.manifests:JOB_CONTAINER",
        "REDACTED": f".{_K8S}.manifests",
    },
    "workloads.pods": {"Patience": f".{_K8S}.pods:GracePeriods"},
    "workloads.probe": {
        "PROBE_SECONDS": ".tasks:NODE_SECONDS",
        "Probes": ".checks.labeling.labels",
    },
    "workloads.roundtrip.sight": {"Sight": ".checks.roundtrip.feeds:Feeds"},
    "workloads.site": {"PROBE_IMAGE new_run_id workload_name": ".backends.settings"},
}
"""By old path, the names that left: to `MODULE`, or to `MODULE:NEW_NAME`.

A leading dot stands for `seatrial.`.
"""


def _resource_of(manifest: Any) -> Any:
    """For old callers, who have no cluster to ask: it guesses. `Kube.resource_of` knows."""
    kind = manifest["kind"].lower()
    plural = f"{kind}es" if kind.endswith("s") else f"{kind}s".replace("cys", "cies")
    return _look_up("seatrial.kube.resources", "Resource")(manifest["apiVersion"], plural)


def _path_of(manifest: Any) -> Any:
    metadata = manifest["metadata"]
    return _resource_of(manifest).path(metadata.get("namespace"), metadata["name"])


def install() -> None:
    """Puts the finder first, ahead of pytest's own. It may be called again."""
    if _FINDER in sys.meta_path:
        sys.meta_path.remove(_FINDER)
    sys.meta_path.insert(0, _FINDER)


def _new_path(old: str) -> str | None:
    prefix = old = old.removeprefix("seatrial.")
    while prefix and prefix not in MODULES:
        prefix = prefix.rpartition(".")[0]
    return f"seatrial.{MODULES[prefix]}{old.removeprefix(prefix)}" if prefix else None


def _names(old: str) -> dict[str, str]:
    return {
        name: target if ":" in target else f"{target}:{name}"
        for names, target in NAMES.get(old.removeprefix("seatrial."), {}).items()
        for name in names.split()
    }


def _look_up(old: str, name: str) -> Any:
    """What `old.name` is today."""
    if target := _names(old).get(name):
        home, _, new_name = target.partition(":")
        return getattr(importlib.import_module(home, "seatrial"), new_name)
    if new := _new_path(old):
        module = importlib.import_module(new)
        if name == "__all__":
            return [*_names(old), *(key for key in vars(module) if not key.startswith("_"))]
        if hasattr(module, "__path__") and not name.startswith("_") and find_spec(f"{old}.{name}"):
            return importlib.import_module(f"{old}.{name}")
        if hasattr(module, name) and not name.startswith("__"):
            return getattr(module, name)
    raise AttributeError(f"module {old!r} has no attribute {name!r}")


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("seatrial."):
            return None
        if new := _new_path(name):
            if not (real := find_spec(new)):
                return None
            is_package = real.submodule_search_locations is not None
            loader: Any = _MovedLoader(real)
            return ModuleSpec(name, loader, origin=real.origin, is_package=is_package)
        if _names(name):
            for finder in sys.meta_path:
                if finder is not self and (spec := finder.find_spec(name, path, target)):
                    loader = _StayedLoader(spec.loader)
                    spec.loader = loader
                    return spec
        return None


class _MovedLoader:
    """Makes an empty module that looks each name up in the new one."""

    def __init__(self, real: ModuleSpec) -> None:
        self._real = real

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: _look_up(module.__name__, name)

    def get_code(self, name: str) -> Any:
        """The new module's code, which is what `python -m` runs."""
        loader: Any = self._real.loader
        return loader.get_code(self._real.name)


class _StayedLoader:
    """Loads a module that is still in its place, and adds the names that have left it."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: _look_up(module.__name__, name)
        # A second pytest in this process warns of a plugin whose loader is not pytest's own.
        spec: Any = module.__spec__
        spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)


_FINDER = _Finder()
