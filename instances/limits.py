"""How large an input may be. Each limit is far above any real cluster, and is checked before the memory is spent."""

MAX_BYTES = 128 * 2**20  # of a document: unzipped, and with each `count` spelled out
MAX_VALUES = 5_000_000  # in a document, with each YAML alias spelled out
MAX_DEPTH = 50
MAX_LINES = 2_000_000  # of a table, blank ones too
MAX_CELLS = 25_000_000

MAX_NODES = 200_000
MAX_JOBS = 500_000
MAX_REPLICAS = 2_000_000  # of all jobs
MAX_DEVICES = 2_000_000  # of all nodes
MAX_LEVELS = 16  # of the topology

MAX_GPUS = 4096  # on one node
MAX_COUNT = 1_000_000  # in any one field that counts things
MAX_INTEGER = 10**15
MAX_NUMBER = 10**12  # a price, weight, rate or factor
MAX_TIER = 10**12  # tiers are compared in millionths, as 64-bit integers
MAX_AMOUNT = 2**63 - 1  # as in Kubernetes
MAX_SECONDS = 1000 * 365 * 86400
