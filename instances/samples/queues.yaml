# Two teams share 16 GPUs. `vision` has borrowed the idle GPUs of `speech`, which now wants them back.
version: 1
queues:
  vision: {guaranteed: 8, max: 16}
  speech: {guaranteed: 8, max: 12}

nodes:
  - {name: box, count: 2, cpu: 96, memory: 680Gi, gpus: 8, gpu_type: A100}

jobs:
  # Within vision's guarantee, so it is safe.
  - {name: detector, queue: vision, gpus: 8, priority: 50, preemptible: true,
     running: {replicas: [{node: box-0}], since_checkpoint: 20m}}

  # Both run on borrowed GPUs. Only one has to go: the one with less unsaved work.
  - {name: segmenter, queue: vision, gpus: 4, priority: 50, preemptible: true,
     running: {replicas: [{node: box-1}], since_checkpoint: 5m}}
  - {name: tracker, queue: vision, gpus: 4, priority: 50, preemptible: true,
     running: {replicas: [{node: box-1}], since_checkpoint: 9h}}

  # A job within its guarantee outranks any borrower, whatever their priorities.
  - {name: transcriber, queue: speech, gpus: 4, runtime: 6h}

  # This would take speech past its guarantee, so it evicts nothing, and waits.
  - {name: synthesiser, queue: speech, gpus: 8, runtime: 2d}
