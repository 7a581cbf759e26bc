# A working day on one owned node and a few that can be rented: `berth simulate` replays it.
version: 1
gpu_types:
  A100: {memory: 40Gi, speed: 3}   # runs a job in a third of its `runtime`
  T4: {memory: 16Gi}

replay:
  release_after: 10m               # a rented node is given back once it has been idle this long

nodes:
  # Paid for all day, busy or not, so using it costs nothing more.
  - {name: owned, cpu: 48, memory: 340Gi, gpus: 4, gpu_type: A100, fixed_price: 5}
  # These are billed from launch to release.
  - {name: rented, count: 2, cpu: 48, memory: 340Gi, gpus: 4, gpu_type: A100, price: 14,
     state: launchable, boot_time: 4m}
  - {name: spot, count: 3, cpu: 16, memory: 60Gi, gpus: 2, gpu_type: T4, price: 0.5,
     state: launchable, boot_time: 3m, spot: true, interruptions_per_hour: 0.15}

jobs:
  # `arrives` and `deadline` both count from the start of the replay.
  - {name: embed, count: 4, gpus: 1, cpu: 4, memory: 16Gi, runtime: {A100: 3h, T4: 4h}, checkpoint_interval: 10m}
  - {name: finetune, count: 2, arrives: 20m, gpus: 2, cpu: 8, memory: 32Gi, runtime: 6h, deadline: 3h}

  # The scheduler is told `runtime`. The job takes `true_runtime`.
  - {name: train, arrives: 1h, gpus: 4, cpu: 24, memory: 200Gi, runtime: 9h, true_runtime: 12h, deadline: 7h}
  - {name: sweep, count: 6, arrives: 2h30m, gpus: 1, cpu: 4, memory: 16Gi, runtime: 2h, true_runtime: 90m,
     checkpoint_interval: 15m}

  - {name: eval, count: 2, arrives: 4h, gpus: 2, cpu: 8, memory: 24Gi, runtime: 90m, deadline: 5h}
  - {name: report, arrives: 6h, gpus: 1, cpu: 4, memory: 16Gi, runtime: 1h, allow_spot: false}
