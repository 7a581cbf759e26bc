# A small cluster with more work than room. Try changing a price, a priority or a deadline.
version: 1
topology: [rack]
gpu_types:
  A100: {memory: 40Gi, speed: 3}   # runs a job in a third of its `runtime`
  T4: {memory: 16Gi}

nodes:
  # `count: 2` stands for a100-0 and a100-1.
  - {name: a100, count: 2, cpu: 48, memory: 340Gi, gpus: 4, gpu_type: A100, price: 14, labels: {rack: r1}}
  - {name: t4, cpu: 16, memory: 60Gi, gpus: 2, gpu_type: T4, price: 1.4, labels: {rack: r2}}
  # Cheap, but not there yet, and it may be taken away.
  - {name: spot, cpu: 8, memory: 30Gi, gpus: 1, gpu_type: T4, price: 0.2, labels: {rack: r3},
     spot: true, interruptions_per_hour: 0.1, state: launchable, boot_time: 3m}

jobs:
  # Already running, and in the way.
  - {name: sweep, gpus: 2, cpu: 8, memory: 64Gi, preemptible: true,
     running: {replicas: [{node: a100-1}], since_checkpoint: 10m}}

  # A gang: both replicas start, in one rack, or neither does. It outranks sweep, which is evicted.
  - {name: train, replicas: 2, gpus: 3, cpu: 24, memory: 200Gi, runtime: 12h, priority: 10, within: rack}

  # Only an A100 meets this deadline.
  - {name: finetune, gpus: 1, cpu: 8, memory: 32Gi, runtime: 6h, deadline: 3h}

  # It saves its work often, so it loses little on the spot node.
  - {name: embed, gpus: 1, cpu: 4, memory: 16Gi, runtime: {A100: 3h, T4: 4h}, checkpoint_interval: 10m}

  # Two notebooks share one device.
  - {name: notebook, count: 2, gpus: 0.25, gpu_memory: 6Gi, cpu: 1, memory: 4Gi, gpu_types: [T4], allow_spot: false}

  # No node has four GPUs left, so it waits.
  - {name: ablation, gpus: 4, cpu: 16, memory: 128Gi, runtime: 9h}
