# Room for everything, so the question is what speed is worth. Try: berth pareto FILE --objectives cost,completion
version: 1
gpu_types:
  H100: {memory: 80Gi}
  A100: {memory: 40Gi}
  T4: {memory: 16Gi}

nodes:
  - {name: h100, gpus: 4, gpu_type: H100, price: 48}
  - {name: a100, gpus: 4, gpu_type: A100, price: 14}
  # Cheap, slow, and it may be taken away.
  - {name: spot, count: 4, gpus: 1, gpu_type: T4, price: 0.3,
     spot: true, interruptions_per_hour: 0.05, state: launchable, boot_time: 3m}

jobs:
  # Some jobs gain much more from a fast GPU than others do.
  - {name: pretrain, gpus: 2, runtime: {H100: 4h, A100: 10h}}
  - {name: finetune, gpus: 1, runtime: {H100: 1h, A100: 2h, T4: 9h}, checkpoint_interval: 15m}
  - {name: embed, gpus: 1, runtime: {H100: 2h, A100: 150m, T4: 4h}, checkpoint_interval: 10m}
  - {name: evaluate, gpus: 1, runtime: {H100: 30m, A100: 1h, T4: 3h}}

policy:
  idle: 0   # a node's unused GPUs are not charged for
