# Room is made without evicting anything: one job moves, and another shrinks.
version: 1
nodes:
  - {name: box, count: 3, cpu: 64, memory: 512Gi, gpus: 8, gpu_type: A100}

jobs:
  # It cannot move, and leaves two GPUs free on box-0.
  - {name: serve, gpus: 6, runtime: forever, running: {replicas: [{node: box-0}]}}

  # It restarts from its checkpoint beside serve, which empties box-1.
  - {name: tune, gpus: 2, movable: true, restart_time: 2m,
     running: {replicas: [{node: box-1}], since_checkpoint: 4m, remaining: 3h}}

  # It runs at any size from one replica to four, and gives up one of them.
  - name: search
    gpus: 2
    elastic: {min: 1, max: 4, speedup: {1: 1, 2: 1.9, 4: 3.2}}
    running: {replicas: [{node: box-2}, {node: box-2}, {node: box-2}, {node: box-2}], remaining: 5h}

  - {name: pretrain, gpus: 8, runtime: 20h}
  - {name: evaluate, gpus: 2, runtime: 30m}

# A move and a shrink each count as one. With `moves: 1`, evaluate waits.
policy:
  limits: {moves: 2}
