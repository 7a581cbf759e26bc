# A low bill with few missed deadlines. The amounts suit GPUs that cost about 0.5 to 3 an hour.
#
# A job waits for its cheapest kind of node, unless starting elsewhere costs less than `waiting` more for each GPU, or
# saves its deadline for less than `missed` more again. So short jobs start at once, and long ones, which make the
# bill, wait.
ranking: [disruption]
weights:
  waiting: 6
  missed: 40
  fragmentation: 0.005  # only enough to fill a node before waking its like
  # A waiting job is scored on its cheapest node and its fastest at once. If time had a price too, no real node would
  # match that, and a long job would wait for ever.
  completion: 0
  sla: 0
  locality: 0
idle: 0
