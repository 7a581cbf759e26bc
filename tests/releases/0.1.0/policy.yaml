ranking: [disruption, missed, waiting]
weights: {disruption: 10.0, missed: 0.0, waiting: 100.0, cost: 1.0, completion: 4.6, sla: 100.0, locality: 0.0, affinity: 0.0,
  fragmentation: 0.0, migration: 0.0, drain: 100.0, forgone: 0.0, unfairness: 0.0, interference: 0.0, energy: 0.0, balance: 0.0,
  stranding: 100.0}
limits: {}
