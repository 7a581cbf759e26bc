# Monday at nine: all that the weekend left, and what people sent on coming in. The figures are made up.
nodes:
  - {name: owned, count: 8, gpus: 8, gpu_type: A100, fixed_price: 12}
jobs:
  - {name: pretrain, replicas: 4, gpus: 8, runtime: 30h, allow_spot: false}
  - {name: tune, count: 6, gpus: 8, runtime: 5h, deadline: 9h, checkpoint_interval: 30m, restart_time: 3m}
  - {name: sweep, count: 8, gpus: 4, runtime: 3h, checkpoint_interval: 30m, restart_time: 3m}
  - {name: eval, count: 4, gpus: 4, runtime: 1h, deadline: 3h}
