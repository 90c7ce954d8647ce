"""From the options to the run's backend, and the lab behind it if one is asked for."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from seatrial.backends.base import Backend
from seatrial.backends.kubernetes.api.kubeconfig import Address
from seatrial.backends.kubernetes.backend import KubernetesBackend
from seatrial.backends.kubernetes.permissions import Usage
from seatrial.backends.kubernetes.site import Site
from seatrial.backends.slurm.backend import SlurmBackend
from seatrial.backends.slurm.site import PLACEMENT, SlurmSite, refuse_mixed_flags
from seatrial.errors import BadInput
from seatrial.recipes.catalogue import Catalogue
from seatrial.recipes.durations import Duration, seconds
from seatrial.wording import printable

if TYPE_CHECKING:
    from seatrial.lab.scenario import Scenario

_SLURM_ONLY = (*PLACEMENT, "power_up")
_KUBERNETES_ONLY = (
    "kubeconfig context namespace toleration image_pull_secret probe_image poll_interval "
    "label_gpus local_queue queue priority_class"
).split()


def choose_backend(
    option: Any, catalogue: Catalogue, stack: ExitStack
) -> tuple[Backend, Callable[[], None]]:
    """The backend, not yet connected, and what to call before it is first used."""
    scenario = _scenario(option)
    slurm = bool(scenario.slurm if scenario else option.slurm)
    own, other = (
        {name: getattr(option, name, None) for name in names}
        for names in (_SLURM_ONLY, _KUBERNETES_ONLY)
    )
    refuse_mixed_flags(slurm, own, other)
    backend = (_slurm if slurm else _kubernetes)(option, catalogue)

    def start_lab() -> None:
        if scenario:
            _say(f"Cluster: the lab, scenario {option.lab} (SIMULATED); starting it")
            _start(scenario, backend, stack)
        if isinstance(backend, SlurmBackend):
            stack.callback(backend.finish)

    return backend, start_lab


def _scenario(option: Any) -> "Scenario | None":
    if not option.lab:
        return None
    from seatrial.lab.scenario import load_scenario

    if option.kubeconfig or option.context:
        raise BadInput("--lab replaces the cluster; it cannot go with --kubeconfig or --context")
    scenario = load_scenario(option.lab)
    if option.slurm and not scenario.slurm:
        raise BadInput(f"--slurm: {option.lab} is a Kubernetes lab; try --lab slurm-h100")
    return scenario


def _start(
    scenario: "Scenario", backend: KubernetesBackend | SlurmBackend, stack: ExitStack
) -> None:
    if isinstance(backend, SlurmBackend):
        from seatrial.lab.slurm.launch import slurm_lab

        backend.environment = stack.enter_context(slurm_lab(scenario, _say))
    else:
        from seatrial.lab.launch import temporary_lab

        backend.address = Address(stack.enter_context(temporary_lab(scenario)))


def _kubernetes(option: Any, catalogue: Catalogue) -> KubernetesBackend:
    given = _given(
        option,
        namespace=option.namespace,
        probe_image=option.probe_image,
        image_pull_secrets=option.image_pull_secret,
        poll_seconds=option.poll_interval,
        queue=option.queue,
        priority_class=option.priority_class,
    )
    return KubernetesBackend(
        Site(catalogue.template_folders, **given),
        Address(option.kubeconfig and option.kubeconfig.absolute(), option.context),
        Usage(local_queue=bool(option.local_queue)),
        _say,
        in_lab=bool(option.lab),
    )


def _slurm(option: Any, catalogue: Catalogue) -> SlurmBackend:
    given = _given(
        option,
        power_up=option.power_up,
        **{name: getattr(option, name) for name in PLACEMENT},
    )
    return SlurmBackend(SlurmSite(catalogue.template_folders, **given), _say)


def _given(option: Any, **settings: Any) -> dict[str, Any]:
    """These settings and those of any backend, without the ones that keep their default."""
    wait = option.queue_timeout
    try:
        TypeAdapter(Duration | None).validate_python(wait)
    except ValidationError:
        raise BadInput(f'--queue-timeout "{wait}": expected a duration such as 90s or 2h') from None
    settings["queue_seconds"] = wait and seconds(wait)
    shared = ("image", "image_mirror", "max_concurrent_nodes")
    settings |= {name: getattr(option, name) for name in shared}
    return {key: value for key, value in settings.items() if value is not None}


def _say(text: str) -> None:
    print(printable(text), flush=True)
