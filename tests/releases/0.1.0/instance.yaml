version: 1
topology: [zone, rack]
gpu_types:
  H100: {memory: 85899345920, speed: 7.0, max_sharers: 3}
  A100: {memory: 42949672960, speed: 3.8, max_sharers: 3}
  L4: {memory: 25769803776, speed: 1.6, max_sharers: 3}
  T4: {memory: 17179869184, max_sharers: 3}
datasets:
  dataset-0:
    size: 80000000000
    at: {zone: west}
  dataset-1:
    size: 10000000000
    at: {zone: west}
  dataset-2:
    size: 80000000000
    at: {zone: east}
  dataset-3:
    size: 1500000000000
    at: {zone: west}
  dataset-4:
    size: 10000000000
    at: {zone: east}
  dataset-5:
    size: 10000000000
    at: {zone: east}
  dataset-6:
    size: 400000000000
    at: {zone: central}
  dataset-7:
    size: 10000000000
    at: {zone: east}
  dataset-8:
    size: 1500000000000
    at: {zone: west}
  dataset-9:
    size: 400000000000
    at: {zone: central}
  dataset-10:
    size: 400000000000
    at: {zone: west}
  dataset-11:
    size: 80000000000
    at: {zone: central}
images:
  training: {size: 18000000000}
  serving: {size: 6000000000}
slowdowns:
  H100:
    vision: {vision: 1.8, language: 1.9, ranking: 1.3, notebook: 1.02}
    language: {vision: 1.9, language: 2.0, ranking: 1.4, notebook: 1.1}
    ranking: {vision: 1.3, language: 1.4, ranking: 1.02, notebook: 1.02}
    notebook: {vision: 1.02, language: 1.1, ranking: 1.02, notebook: 1.02}
  A100:
    vision: {vision: 1.8, language: 1.9, ranking: 1.3, notebook: 1.02}
    language: {vision: 1.9, language: 2.0, ranking: 1.4, notebook: 1.1}
    ranking: {vision: 1.3, language: 1.4, ranking: 1.02, notebook: 1.02}
    notebook: {vision: 1.02, language: 1.1, ranking: 1.02, notebook: 1.02}
  L4:
    vision: {vision: 1.8, language: 1.9, ranking: 1.3, notebook: 1.02}
    language: {vision: 1.9, language: never, ranking: 1.4, notebook: 1.1}
    ranking: {vision: 1.3, language: 1.4, ranking: 1.02, notebook: 1.02}
    notebook: {vision: 1.02, language: 1.1, ranking: 1.02, notebook: 1.02}
  T4:
    vision: {vision: 1.8, language: 1.9, ranking: 1.3, notebook: 1.02}
    language: {vision: 1.9, language: never, ranking: 1.4, notebook: 1.1}
    ranking: {vision: 1.3, language: 1.4, ranking: 1.02, notebook: 1.02}
    notebook: {vision: 1.02, language: 1.1, ranking: 1.02, notebook: 1.02}
queues:
  research: {guaranteed: 14, max: 26, weight: 2.4}
  product: {guaranteed: 10, max: 22, weight: 2.0}
  platform: {guaranteed: 4, max: 16, weight: 1.4}
  guests: {max: 12}
budgets:
- labels: {app: cache}
  name: caches
  max_disrupted: 1
nodes:
- name: node-0
  cpu: 32
  memory: 206158430208
  gpus: 4
  gpu_type: T4
  labels: {zone: east, rack: rack-0, network: ethernet}
  price: 2.2
  datasets: [dataset-3]
  images: [training]
  power: 480.0
- name: node-1
  cpu: 32
  memory: 206158430208
  gpus: 4
  gpu_type: T4
  labels: {zone: east, rack: rack-0, network: ethernet}
  price: 2.2
  power: 480.0
- name: node-2
  cpu: 48
  memory: 206158430208
  gpus: 4
  gpu_type: L4
  labels: {zone: central, rack: rack-1, network: ethernet}
  price: 3.952
  datasets: [dataset-3]
  images: [serving]
  power: 520.0
- name: node-3
  cpu: 48
  memory: 206158430208
  gpus: 4
  gpu_type: L4
  labels: {zone: central, rack: rack-1, network: ethernet}
  price: 3.952
  datasets: [dataset-5]
  images: [serving]
  power: 520.0
- name: node-4
  cpu: 96
  memory: 730144440320
  gpus: 8
  gpu_type: A100
  labels: {zone: west, rack: rack-2, network: infiniband}
  price: 27.776
  datasets: [dataset-9]
  power: 4400.0
- name: node-5
  cpu: 96
  memory: 730144440320
  gpus: 8
  gpu_type: A100
  labels: {zone: west, rack: rack-2, network: infiniband}
  price: 27.776
  images: [training]
  power: 4400.0
- name: node-6
  cpu: 48
  memory: 206158430208
  gpus: 4
  gpu_type: L4
  labels: {zone: east, rack: rack-3, network: ethernet}
  price: 1.33
  spot: true
  interruptions_per_hour: 0.15
  state: launchable
  boot_time: 240.0
  power: 520.0
- name: node-7
  cpu: 48
  memory: 206158430208
  gpus: 4
  gpu_type: L4
  labels: {zone: east, rack: rack-3, network: ethernet}
  price: 1.33
  spot: true
  interruptions_per_hour: 0.15
  state: launchable
  boot_time: 240.0
  power: 520.0
jobs:
- name: running-0
  cpu: 6
  memory: 34359738368
  gpus: 1
  queue: product
  restart_time: 120.0
  labels: {app: cache}
  running:
    replicas:
    - node: node-0
      gpus: [0]
    since_checkpoint: 816.0
    remaining: 16154.0
- name: running-1
  cpu: 6
  memory: 34359738368
  gpus: 1
  queue: platform
  restart_time: 120.0
  running:
    replicas:
    - node: node-1
      gpus: [0]
    since_checkpoint: 535.0
    remaining: 1865.0
- name: running-2
  cpu: 3
  memory: 17179869184
  gpus: 0.5
  queue: platform
  restart_time: 120.0
  profile: vision
  running:
    replicas:
    - node: node-1
      gpus: [1]
    since_checkpoint: 1548.0
    remaining: 828.0
  movable: true
- name: running-3
  cpu: 6
  memory: 34359738368
  gpus: 1
  priority: 10
  queue: product
  restart_time: 120.0
  running:
    replicas:
    - node: node-2
      gpus: [0]
    since_checkpoint: 544.0
    remaining: 247.0
  movable: true
- name: running-4
  cpu: 6
  memory: 34359738368
  gpus: 1
  queue: research
  restart_time: 120.0
  running:
    replicas:
    - node: node-2
      gpus: [1]
    since_checkpoint: 1152.0
    remaining: 19876.0
- name: running-5
  cpu: 6
  memory: 34359738368
  gpus: 1
  queue: guests
  restart_time: 120.0
  running:
    replicas:
    - node: node-3
      gpus: [0]
    since_checkpoint: 1831.0
    remaining: 1587.0
  preemptible: true
  movable: true
- name: running-6
  cpu: 6
  memory: 34359738368
  gpus: 1
  priority: 100
  queue: guests
  restart_time: 120.0
  labels: {app: cache}
  running:
    replicas:
    - node: node-3
      gpus: [1]
    since_checkpoint: 1266.0
    remaining: 9431.0
- name: running-7
  replicas: 2
  cpu: 6
  memory: 34359738368
  gpus: 1
  elastic: {min: 1, max: 4}
  queue: guests
  restart_time: 120.0
  running:
    replicas:
    - node: node-3
      gpus: [2]
    - node: node-3
      gpus: [3]
    since_checkpoint: 2305.0
    remaining: 411.0
  preemptible: true
- name: running-8
  cpu: 6
  memory: 34359738368
  gpus: 1
  queue: research
  restart_time: 120.0
  running:
    replicas:
    - node: node-5
      gpus: [0]
    since_checkpoint: 2034.0
    remaining: 6937.0
  movable: true
- name: job-0
  cpu: 2
  memory: 25769803776
  gpus: 0.5
  runtime: {A100: 2216.0, L4: 3161.0, T4: 3460.0}
  queue: product
  waited: 4736.0
  checkpoint_interval: 600.0
  restart_time: 180.0
  profile: language
  image: serving
- name: job-1
  cpu: 32
  memory: 68719476736
  gpus: 4
  elastic:
    min: 1
    max: 4
    speedup: {'1': 1.0, '2': 1.79, '4': 3.14}
  runtime: forever
  priority: 10
  queue: product
  waited: 6.0
  checkpoint_interval: 3600.0
  restart_time: 180.0
  datasets: [dataset-8]
  may_preempt: false
- name: job-2
  cpu: 6
  memory: 17179869184
  gpus: 1
  runtime: {A100: 372.0, L4: 621.0, T4: 870.0}
  priority: 10
  queue: platform
  datasets: [dataset-7]
  image: training
- name: job-3
  cpu: 6
  memory: 34359738368
  gpus: 1
  elastic:
    min: 1
    max: 4
    speedup: {'1': 1.0, '2': 1.87, '4': 2.24}
  runtime: {A100: 787.0, L4: 1615.0, T4: 2277.0}
  queue: research
  waited: 2208.0
  checkpoint_interval: 3600.0
  restart_time: 180.0
  prefer:
  - weight: 10.0
    match:
    - key: network
      operator: In
      values: [infiniband]
  datasets: [dataset-3]
  image: training
- name: job-4
  cpu: 2
  memory: 12884901888
  gpus: 0.25
  runtime: {A100: 2369.0, L4: 3733.0, T4: 4733.0}
  priority: 10
  queue: product
  checkpoint_interval: 600.0
  restart_time: 180.0
  labels: {service: service-0}
  apart:
  - labels: {service: service-0}
    in: node
  profile: ranking
  image: serving
- name: job-5
  cpu: 4
  memory: 34359738368
  gpus: 1
  runtime: {A100: 1341.0, L4: 3115.0, T4: 5314.0}
  queue: research
  waited: 1787.0
  deadline: 1918.0
  checkpoint_interval: 600.0
  restart_time: 180.0
  prefer:
  - weight: 50.0
    match:
    - key: zone
      operator: In
      values: [central]
  image: training
- name: job-6
  cpu: 32
  memory: 206158430208
  gpus: 4
  runtime: {A100: 8353.0, L4: 16165.0, T4: 23652.0}
  priority: 10
  queue: platform
  checkpoint_interval: 3600.0
  restart_time: 180.0
  image: training
- name: job-7
  cpu: 6
  memory: 51539607552
  gpus: 1
  runtime: {A100: 220.0, L4: 421.0, T4: 548.0}
  queue: platform
  waited: 3789.0
  checkpoint_interval: 1800.0
  restart_time: 180.0
  image: training
- name: job-8
  cpu: 16
  memory: 206158430208
  gpus: 4
  gpu_memory: 21474836480
  runtime: {A100: 12943.0, L4: 16270.0, T4: 19415.0}
  queue: research
  checkpoint_interval: 600.0
  restart_time: 180.0
  image: training
- name: job-9
  cpu: 8
  memory: 51539607552
  gpus: 1
  runtime: {A100: 25053.0, L4: 35685.0, T4: 39043.0}
  priority: 10
  queue: platform
  waited: 4403.0
  deadline: 95092.0
  checkpoint_interval: 3600.0
  restart_time: 180.0
  datasets: [dataset-6]
  image: training
- name: job-10
  cpu: 8
  memory: 34359738368
  gpus: 1
  runtime: forever
  priority: 100
  value: 6.26
  queue: product
  allow_spot: false
  checkpoint_interval: 3600.0
  restart_time: 180.0
  datasets: [dataset-0]
  image: training
  may_preempt: false
- name: job-11
  cpu: 6
  memory: 17179869184
  gpus: 1
  runtime: {A100: 87.0, L4: 142.0, T4: 215.0}
  queue: platform
  image: training
- name: job-12
  cpu: 6
  memory: 17179869184
  gpus: 1
  runtime: {A100: 8194.0, L4: 12024.0, T4: 14076.0}
  queue: platform
  waited: 984.0
  deadline: 22507.0
  prefer:
  - weight: 50.0
    match:
    - key: network
      operator: In
      values: [ethernet]
  datasets: [dataset-0]
- name: job-13
  cpu: 16
  memory: 137438953472
  gpus: 4
  elastic:
    min: 1
    max: 4
    speedup: {'1': 1.0, '2': 1.61, '4': 2.69}
  runtime: {A100: 2719.0, L4: 5018.0, T4: 6954.0}
  queue: guests
  prefer:
  - weight: 50.0
    match:
    - key: zone
      operator: In
      values: [east]
- name: job-14
  cpu: 24
  memory: 137438953472
  gpus: 4
  runtime: {A100: 21871.0, L4: 40993.0, T4: 57736.0}
  queue: product
  deadline: 72718.0
  allow_spot: false
  checkpoint_interval: 1800.0
  restart_time: 180.0
  datasets: [dataset-1]
  image: serving
- name: job-15
  cpu: 3
  memory: 25769803776
  gpus: 0.5
  runtime: forever
  queue: research
  labels: {service: service-0}
  apart:
  - labels: {service: service-0}
    in: node
  profile: ranking
  image: training
  may_preempt: false
- name: job-16
  cpu: 4
  memory: 34359738368
  gpus: 1
  runtime: {A100: 1817.0, L4: 4693.0, T4: 7545.0}
  queue: research
  datasets: [dataset-7]
  image: training
- name: job-17
  cpu: 8
  memory: 17179869184
  gpus: 1
  runtime: {A100: 488.0, L4: 1184.0, T4: 2124.0}
  queue: guests
  checkpoint_interval: 1800.0
  restart_time: 180.0
  datasets: [dataset-9]
  image: training
policy:
  weights: {energy: 0.22}
  ageing: 7200.0
  reservations: true
  limits: {evictions: 1.0, moves: 1.0}
  spread_slowdown: [1.0, 1.05, 1.2, 1.6]
  sharing_slowdown: 1.5
  transfer:
  - {bandwidth: 5000000000}
  - {bandwidth: 1000000000}
  - {bandwidth: 400000000, price: 0.01}
