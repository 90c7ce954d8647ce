# The cluster of docs/accepting.md: a slow node, a bad GPU, and a leaf switch with a slow uplink.
apiVersion: seatrial/v1
kind: Scenario
pools:
  - name: p5
    machine: p5.48xlarge
    count: 16
    topology: {topology.k8s.aws/network-node-layer-3: 4}
faults:
  - {nodes: [p5-3], speed: 0.6}
  - {nodes: [p5-7], gpu: ecc, gpuIndex: 2}
uplinks:
  - {switch: p5-4-2, speed: 0.5}
