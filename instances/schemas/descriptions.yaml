# By model and field. A model inherits the descriptions of those that it extends.
Instance:
  version: The format's version.
  topology: Node label keys from coarse to fine, such as [zone, rack].
  gpu_types: GPU types by name. A type with no entry has the defaults.
  datasets: Datasets by name. Those that nodes and jobs name must be here.
  images: Container images by name. Those that nodes and jobs name must be here.
  slowdowns: By GPU type, profile and neighbour's profile, how much slower a job runs on a shared device.
  queues: Queues by name. Those that jobs name must be here.
  budgets: How many replicas of some running jobs one plan may disrupt.
  nodes: The machines. Their names are unique.
  jobs: The jobs that wait and those that run. Their names are unique.
  expected: Shapes of replica that are likely to come, for which free GPUs are kept usable.
  policy: What makes one plan better than another.
  replay: Settings that only a replay reads.
GpuType:
  memory: Of one device, such as 80Gi.
  speed: Divides a job's single runtime.
  kind: gpu, tpu, fpga and so on. A job gets another kind than gpu only by naming its type.
  max_sharers: The most shares on one device.
Dataset:
  size: Bytes, such as 150G.
  at: The labels of the place that stores it.
Node:
  name: Unique among the nodes.
  count: The entry stands for this many nodes, name-0, name-1 and so on.
  cpu: Cores.
  memory: Bytes, such as 680Gi.
  gpus: Whole devices, all of one type.
  gpu_type: The type of its devices.
  resources: Any other capacity by name, such as pods, a MIG profile or RDMA.
  labels: As in Kubernetes. Values are text, so put a number in quotes.
  taints: As in Kubernetes. NoSchedule and NoExecute keep off the jobs that don't tolerate them.
  price: Per hour, for the whole node. It is the spend that not using it would avoid.
  spot: Marks it for a job's allow_spot.
  interruptions_per_hour: How often it is taken away. It counts on any node, spot or not.
  state: A cordoned node takes nothing new, and a launchable one is not there yet.
  boot_time: Until a launchable node is usable.
  datasets: Those cached on it.
  images: Those cached on it.
  cpu_speed: Divides the runtime of jobs with no GPUs.
  power: Watts, for the whole node.
  closes_in: Until the node goes away. It takes nothing new.
  fixed_price: Per hour for a whole replay, up or not, on top of price.
Taint:
  key: The taint's key.
  value: The taint's value.
  effect: PreferNoSchedule has no effect; the others forbid.
Demand:
  name: Unique among the jobs, or among a job's roles.
  replicas: A gang. All start, or none.
  cpu: Cores for each replica, such as 4 or 500m.
  memory: Bytes for each replica, such as 16Gi.
  gpus: For each replica, whole devices or a fraction below 1 of one device.
  gpu_memory: Needed on each device. Without gpus, the replica shares a device by memory alone.
  resources: Other amounts for each replica, by name.
  node_selector: Labels that a node must have.
  node_affinity: Alternatives, each a list of expressions on a node's labels that must all hold.
  tolerations: The taints that it puts up with, as in Kubernetes.
  within: node, or a label key. All replicas are in one such domain.
  factor: Multiplies the number of pending jobs that match.
Job:
  count: The entry stands for this many jobs, name-0, name-1 and so on.
  roles: Unlike replicas. The job then gives no amounts of its own.
  elastic: The sizes at which it can run.
  gpu_types: The types that it accepts. By default those of its runtime map, or else any of kind gpu.
  runtime: A duration, forever, or a map from GPU type to duration. By default the policy's.
  runtime_upper: A time that it is unlikely to exceed, for deadlines and backfill.
  priority: Higher goes first.
  weight: Its worth within its priority. By default the GPUs that it asks for.
  value: Makes the job optional, and worth this much money.
  queue: One of the instance's queues.
  waited: How long it has been pending.
  deadline: When it should be done, counted from now. It is negative if past.
  sla_weight: What an hour late weighs.
  allow_spot: It may run on spot nodes.
  checkpoint_interval: How often it saves its work. By default never.
  restart_time: How long it takes to resume.
  prefer: Nodes that it would rather have.
  labels: What rules and budgets select it by.
  near: Jobs that it wants in the same domain.
  apart: Jobs that it does not want in the same domain.
  spread: Jobs whose replicas should be even over domains.
  spread_slowdown: Factors on its run time at spread 0, 1, 2 and so on. The last repeats.
  profile: Its name in slowdowns.
  datasets: What it reads.
  image: What it runs.
  traffic: Bytes that its replicas exchange per hour. By default 50G for each GPU.
  running: Where it already runs.
  promised: Room that an earlier plan gave it.
  preemptible: It may be evicted.
  may_preempt: Others may be evicted for it.
  movable: It may restart elsewhere.
  arrives: In a replay, the time from the start until it is submitted.
  true_runtime: In a replay, what it really takes. No scheduler sees it.
  user: Who submitted it.
Elastic:
  min: The fewest replicas.
  max: The most replicas.
  step: Between one size and the next.
  speedup: Throughput by size. It covers the range, and is interpolated.
Running:
  replicas: In rank order. null is a lost replica.
  since_checkpoint: Unsaved work.
  remaining: Until it ends, on its present nodes and at its present size.
  remaining_upper: A time that remaining is unlikely to exceed.
  exiting: It is on its way out.
Promise:
  replicas: In rank order.
HeldReplica:
  node: The node's name.
  gpus: Indices of its devices, from 0. If absent, they are filled in.
  role: Its role, in a job that has roles.
Expression:
  key: A label's key.
  operator: In and NotIn take values, Exists and DoesNotExist none, and Gt and Lt one whole number in quotes.
  values: Label values, as text.
Toleration:
  key: The taint's key. Empty matches all.
  operator: Exists matches any value.
  value: The taint's value.
  effect: The taint's effect. Empty matches all.
  tolerationSeconds: Ignored. It lets a pod's tolerations be pasted in.
Preference:
  weight: What it costs to be on a node that fails match.
  match: Expressions on a node's labels that must all hold.
JobSelector:
  labels: Selects the jobs that have these labels.
  match: Selects the jobs whose labels meet these expressions.
Rule:
  in: node, or a label key. In near and apart, also gpu.
  weight: Makes the rule soft, at this cost.
NearRule:
  first: A job may be the first of its own kind.
SpreadRule:
  max_skew: By how many replicas domains may differ.
Queue: &queue
  guaranteed: GPUs that the queue is owed. By default the sum of guaranteed_types.
  guaranteed_types: The part owed of each GPU type.
  max: GPUs that it may hold.
  max_types: GPUs that it may hold of each type.
  weight: Its part in fair share.
Budget:
  name: Names it in messages.
  max_disrupted: The most replicas of the selected jobs that one plan may evict, move or drop.
Expected:
  cpu: Cores for one replica.
  memory: Bytes for one replica.
  gpus: Whole devices, or a fraction below 1 of one device.
  gpu_types: The types that it accepts.
  count: How common it is. Only the ratios between counts matter.
ReplaySettings:
  release_after: How long a launched node stays up with nothing on it.
  repair_within: How long a gang that has lost a node keeps its other replicas.
  stock_outs: Times at which some nodes cannot be launched.
StockOut:
  start: From the replay's start.
  end: From the replay's start. By default never.
  gpu_type: Only nodes of this type.
  spot: Only spot nodes, or only the others.
  labels: Only nodes with these labels.

Policy:
  ranking: The tiers, compared in order at each priority before the score. Steps may be left out, but not reordered.
  weights: What one unit of each objective is worth in money.
  runtime: Of a job that gives none.
  wait: The delay assumed for a job left waiting.
  idle: How long a woken node's unused part is paid for.
  horizon: How long an endless job is charged for.
  ageing: The wait that makes one age level. By default jobs do not age.
  reservations: Hold room for the first blocked job.
  limits: Caps on spend, evictions, moves or any objective. Each is a number or a ratio limit.
  spread_slowdown: For jobs that give none.
  sharing_slowdown: For pairs that slowdowns lacks.
  transfer: Fetching data over distance 1, 2 and so on. The last repeats.
  balance_in: node or a label key, for the balance objective.
  when: Cases for a busy cluster. The first that holds applies.
Weights:
  disruption: Work lost by evictions, in weight × hours.
  missed: The weight of jobs that miss a deadline which they could have met.
  waiting: The weight of jobs left waiting.
  cost: Money, for charges and idle nodes.
  completion: The sum of finish times, in hours.
  sla: Hours late, times each job's sla_weight.
  locality: Traffic and datasets, in GB × distance.
  affinity: The weight of soft wishes missed.
  fragmentation: Free GPUs on nodes in use.
  migration: Moves and resizes, in weight × hours.
  drain: Movable jobs left on closing nodes, in weight × hours.
  forgone: The value of optional jobs that don't run.
  unfairness: GPUs used above a queue's fair share.
  interference: Hours that sharers of a device cost each other.
  energy: Power drawn, in kWh.
  balance: GPUs of load above the even level.
  stranding: Free GPUs that the jobs expected could not use.
RatioLimit:
  times_least: The limit is this many times the least that the tiers allow.
  plus: Added to that.
  at_most: An absolute limit beside it.
Case:
  load: Applies when at least this share of the cluster's GPUs is held.
  queue: Applies when pending jobs ask for at least this share of the cluster's GPUs.
  ranking: Replaces the policy's.
  weights: Replace the policy's, name by name.
  limits: Replace the policy's, name by name.
  wait: Replaces the policy's.
  idle: Replaces the policy's.
Transfer:
  bandwidth: Bytes a second. By default it is instant.
  price: Money for each GB.

Scenario:
  name: By default it is called by its changes.
  changes: Made in order. Each is a map or a phrase, such as "add 8 big".
Change:
  add: Adds nodes.
  remove: Removes nodes; with a count, those that hold least.
  lose: Nodes fail; with a count, the first that match.
  price: Changes nodes' prices.
  risk: Changes nodes' interruptions_per_hour.
  demand: Scales the pending jobs.
  quota: Changes a queue.
  policy: Lays a preset, a file or fields over the instance's policy.
Selecting:
  where: The name, fields and labels to match. They may also stand beside the other fields.
Add:
  count: How many nodes to add.
  like: A node, or a group of nodes, to copy.
  catalogue: The file of a price catalogue.
  machine: A machine in the catalogue.
  region: A region in the catalogue.
  gpu_speed: The speed of a GPU type that is new to the instance.
  gpu_memory: The memory of a GPU type that is new to the instance.
Remove:
  count: How many of the nodes that match. By default all.
  jobs: A job that ran on one goes back to the queue, or is damaged and keeps its other replicas.
Rate:
  factor: Multiplies the figure.
  value: Replaces the figure.
Price:
  catalogue: The file of a price catalogue to take the prices from.
  listed: The catalogue's machines, spelled out.
Listed:
  machine: Its name in the catalogue.
  gpu_type: The type of its devices.
  gpus: Whole devices.
  cpu: Cores.
  memory: Bytes.
  price: Per hour, on demand.
  spot_price: Per hour, as spot capacity.
Quota:
  <<: *queue
  queue: The queue to change.
PolicyChange:
  use: A preset or a policy file, under the other fields.

Plan:
  version: The format's version.
  instance: A digest of the instance's content.
  status: optimal only if every tier is proved, and the score is within 0.01% of its bound.
  ranking: Given if the plan was ranked otherwise than by the instance's policy.
  when: The case of the policy that applied, and why.
  placements: The jobs that start.
  waiting: All other pending jobs.
  evictions: The running jobs that are stopped.
  launches: The launchable nodes that now hold a replica.
  moves: The running jobs that restart elsewhere.
  resizes: The running jobs that grow, shrink or are repaired.
  unrepaired: Damaged gangs that are left as they are.
  releases: Paid nodes that the plan empties.
  reservations: Room kept for a waiting job.
  unmet_limits: The policy's limits that the plan misses.
  ratio_limits: What each ratio limit came to in this epoch.
  objectives: The plan's figures, by name.
  score: The weighted sum of the objectives that are not in the ranking.
  bounds: Proved lower bounds.
  solver: What made the plan.
Placement:
  job: The job's name.
  replicas: All of its replicas after the plan, in rank order.
  after: The jobs that must first give up their room.
Replica:
  node: The node's name.
  gpus: Indices of its devices, from 0.
  role: Its role, in a job that has roles.
Waiting:
  job: The job's name.
  reason: Why it waits.
Reason:
  code: A stable name for the cause.
  message: The cause, as a sentence.
  details: The numbers behind it.
Eviction:
  job: The job's name.
  for: The placed jobs that its eviction serves.
Reservation:
  job: The job's name.
  starts_in: Seconds until the room is free.
  replicas: Where the room is.
UnmetLimit:
  name: What is limited.
  limit: The most allowed.
  value: The plan's figure.
AppliedRatio:
  name: What is limited.
  least: The least found.
  limit: The limit that followed.
  loosened: It was raised, because the ratio limits conflicted.
AppliedCase:
  case: Its index in the policy's cases, from 0, or null if none holds.
  load: The share of the cluster's GPUs that is held.
  queue: The share of the cluster's GPUs that pending jobs ask for.
Bounds:
  waiting: No plan at least as good has less waiting. null if nothing is proved.
  score: No plan level in every tier has a lower score. null if nothing is proved.
SolverInfo:
  name: The solver that was asked for.
  seconds: The time that it took.
FrontSolverInfo:
  device: Where populations were evaluated, cpu or gpu.
Front:
  version: The format's version.
  instance: A digest of the instance's content.
  objectives: The two to six objectives that are traded.
  ranking: The policy's, less what is traded.
  complete: True only if it is proved that no non-dominated point is missing.
  gap: How far the true front can be from these plans, as a share of each objective's scale.
  knee: The index in plans of the best compromise.
  extremes: For each objective, the index of the plan that has least of it.
  solver: What made the front.
  plans: Whole plans, in ascending order of the first objective.
