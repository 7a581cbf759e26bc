# A slow GPU beside the data, or a fast one a thin pipe away?
version: 1
topology: [site]
gpu_types:
  L4: {memory: 24Gi}
  H100: {memory: 80Gi, speed: 5}
datasets:
  footage: {size: 900G}
  labels: {size: 4G}

nodes:
  - {name: factory, cpu: 16, memory: 64Gi, gpus: 2, gpu_type: L4, labels: {site: plant}, datasets: [footage, labels]}
  - {name: cloud, count: 2, cpu: 26, memory: 234Gi, gpus: 1, gpu_type: H100, price: 4, labels: {site: region},
     state: launchable, boot_time: 4m}

jobs:
  # Fetching the footage would take longer than the job itself, so it stays at the plant.
  - {name: inspect, gpus: 1, cpu: 4, memory: 16Gi, runtime: 2h, datasets: [footage]}

  # Much work on little data: worth the trip.
  - {name: retrain, gpus: 1, cpu: 8, memory: 32Gi, runtime: 40h, deadline: 12h, datasets: [labels]}

policy:
  weights: {locality: 0}   # the time and price of fetching stand in for it
  transfer:
    - {bandwidth: 1G}                  # within a site, in bytes a second
    - {bandwidth: 60M, price: 0.05}    # between sites; the price is per GB
