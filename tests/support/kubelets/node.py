"""One node: a kubelet and containerd in their own namespaces and cgroups."""

import json
import os
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path

from seatrial.waiting import Deadline, wait_for
from support.files import write
from support.kubelets.network import Network
from support.kubelets.registry import HOST, Registry

HUB = "192.0.2.1"
"""Where the nodes find the apiserver and DNS."""
DIES_WITH_US = ("setpriv", "--pdeathsig", "KILL")
_CONTAINERD = """
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "{folder}/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{registry}/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni.bin_dir = "{runtime}/usr/lib/cni"
cni.conf_dir = "{folder}/cni"
"""


def own_cgroups():
    """This process's folder in each cgroup v1 hierarchy."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {
        name: Path(f"/sys/fs/cgroup/{name.removeprefix('name=')}{path}")
        for _, name, path in lines
        if name
    }


class Node:
    def __init__(self, number, folder, hub, runtime):
        self.name, self.address = f"gpu-{number}", f"192.0.2.{10 + number}"
        self.pod_subnet = f"198.19.{number}.0/24"
        self.folder, self._hub, self._runtime = folder / self.name, hub, runtime

    def start(self, stack, nodes, image, binaries, kubeconfig):
        """`stack` gets all that must be undone."""
        network = Network()
        stack.callback(network.close)
        self._hub.ip(
            f"link add {self.name} type veth peer eth0 netns {network.path}",
            f"link set {self.name} master bridge up",
        )
        routes = [f"route add {n.pod_subnet} via {n.address}" for n in nodes if n is not self]
        network.ip(f"address add {self.address}/24 dev eth0", "link set eth0 up", *routes)
        self._configure(kubeconfig)
        cgroups = {name: stack.enter_context(_cgroup(own)) for name, own in own_cgroups().items()}
        # It joins its cgroups first, so that they are the root of its cgroup namespace.
        join = "".join(f"echo $$ >{cgroup}/cgroup.procs && " for cgroup in cgroups.values())
        isolated = [*DIES_WITH_US, "unshare", "-mpuiCf", "--kill-child", "--mount-proc"]
        script = ["bash", Path(__file__).with_name("node.sh"), self.folder, self.name, self.address]
        runtime = self._runtime
        path = f"{runtime}/usr/bin:{runtime}/usr/sbin:{binaries}:/usr/sbin:/usr/bin:/sbin:/bin"
        with network.entered(), (self.folder / "log").open("w") as log:
            self.registry = Registry(image)
            stack.callback(self.registry.close)
            self.process = subprocess.Popen(
                ["sh", "-c", f'{join} exec "$@"', "sh", *isolated, *script, *cgroups],
                env={"PATH": path},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)

    def check_alive(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]

    def kill_container(self, pod):
        """Its first container, behind the kubelet's back."""
        self._task("kill", "-s", "KILL", _container(pod))

    def execute(self, pod, *command):
        self._task(
            "exec", "--fifo-dir", self.folder, "--exec-id", "test", _container(pod), *command
        )

    def _task(self, *arguments):
        ctr = [self._runtime / "usr/bin/ctr", "-a", self.folder / "containerd.sock"]
        subprocess.run([*ctr, "-n", "k8s.io", "task", *arguments], check=True)

    def plug(self, connected):
        self._hub.ip(f"link set {self.name} {'up' if connected else 'down'}")

    def _configure(self, kubeconfig):
        values = {"folder": self.folder, "registry": HOST, "runtime": self._runtime}
        write(self.folder / "containerd.toml", _CONTAINERD.format(**values))
        write(self.folder / "kubeconfig", kubeconfig)
        bridge = {"type": "bridge", "isDefaultGateway": True}
        bridge["ipam"] = {"type": "host-local", "subnet": self.pod_subnet}
        cni = {"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}
        write(self.folder / "cni/pods.conflist", json.dumps(cni))
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{self.folder}/containerd.sock",
            "authentication": {"x509": {"clientCAFile": f"{self.folder.parent}/cluster-ca.crt"}},
            "protectKernelDefaults": True,
            "oomScoreAdj": 0,
            "failSwapOn": False,
            "makeIPTablesUtilChains": False,
            "resolvConf": "",
            "clusterDNS": [HUB],
            "clusterDomain": "cluster.local",
            "evictionHard": {"memory.available": "0%", "nodefs.available": "0%"},
            "imageGCHighThresholdPercent": 100,
            "volumePluginDir": "/var/lib/volume-plugins",
            "nodeStatusUpdateFrequency": "2s",
        }
        write(self.folder / "kubelet.json", json.dumps(kubelet))


def _container(pod):
    return pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]


@contextmanager
def _cgroup(parent):
    folder = parent / f"seatrial-{secrets.token_hex(4)}"
    folder.mkdir()
    try:
        for name in ("cpuset.cpus", "cpuset.mems"):
            if (parent / name).exists():
                (folder / name).write_text((parent / name).read_text())
        yield folder
    finally:
        wait_for(lambda: _remove(folder), Deadline(60), f"{folder} to empty", interval=0.1)


def _remove(cgroup):
    try:
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()
    except OSError:
        return False
    return True
