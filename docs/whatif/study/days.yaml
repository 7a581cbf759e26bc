# The same cluster from Monday at nine to Thursday morning. `arrives` and `deadline` count from the start.
nodes:
  - {name: owned, count: 8, gpus: 8, gpu_type: A100, fixed_price: 12}
jobs:
  - &pretrain {name: mon-pretrain, replicas: 4, gpus: 8, runtime: 30h, true_runtime: 33h, allow_spot: false}
  - &tune {name: mon-tune, count: 6, gpus: 8, runtime: 5h, deadline: 9h, checkpoint_interval: 30m, restart_time: 3m}
  - &sweep {name: mon-sweep, count: 8, gpus: 4, runtime: 3h, checkpoint_interval: 30m, restart_time: 3m}
  - &eval {name: mon-eval, count: 4, gpus: 4, runtime: 1h, deadline: 3h}
  - {<<: *sweep, name: mon-night, arrives: 9h, runtime: 8h}

  - {<<: *tune, name: tue-tune, count: 7, arrives: 24h, deadline: 33h}
  - {<<: *sweep, name: tue-sweep, arrives: 25h, true_runtime: 4h}
  - {<<: *eval, name: tue-eval, arrives: 26h, deadline: 29h}
  - {<<: *pretrain, name: tue-pretrain, arrives: 34h, runtime: 36h, true_runtime: 38h}

  - {<<: *tune, name: wed-tune, count: 7, arrives: 48h, deadline: 57h}
  - {<<: *sweep, name: wed-sweep, arrives: 49h}
  - {<<: *eval, name: wed-eval, arrives: 50h, deadline: 53h}
  - {<<: *sweep, name: wed-night, arrives: 57h, runtime: 8h}
