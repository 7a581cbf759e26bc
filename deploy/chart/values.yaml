# dispatch: binds and evicts.
# dry-run:  logs what it would do with the pods that name it.
# shadow:   follows another scheduler, and reports where it would have done better or worse.
# Only `dispatch` is given the right to write anything.
mode: dispatch

schedulerName: berth        # pods choose Berth with `spec.schedulerName`
shadowOf: default-scheduler # the scheduler that `shadow` follows

image:
  repository: berth         # built from deploy/Dockerfile
  tag: ""                   # by default, the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2                 # one leads and the others stand by; the other modes run just one
server: ""                  # the URL of a `berth serve`; by default plans are made in process
serverTokenSecret: ""       # a Secret whose `token` is a write token for it; by default service.tokensSecret
serverCaSecret: ""          # a Secret whose `ca.crt` signed its certificate
config: {}                  # the config file: see docs/kubernetes/settings.md

epochs:
  existingClaim: ""         # keeps saved epochs beyond a pod's life; ReadWriteMany, since replicas share it
  sizeLimit: 2Gi            # of the emptyDir that is used otherwise

learning:                   # see docs/kubernetes/learning.md; the history is kept beside the epochs
  predict: false            # run times, for the pods that state none
  forecast: false           # the sizes of pod to come
  modelConfigMap: ""        # a ConfigMap whose `model` is a file from `berth learn`, to predict by at first

service:                    # a `berth serve` of the chart's own, which the dispatcher then asks: see docs/service.md
  enabled: false
  replicas: 1               # more need a database
  tokensSecret: ""          # a Secret with the service's `tokens`, and the dispatcher's `token`
  databaseSecret: ""        # a Secret whose `url` is PostgreSQL's; without it the store is SQLite, on `storage`
  tlsSecret: ""             # a kubernetes.io/tls Secret, for RELEASE-service.NAMESPACE.svc
  storage: {size: 20Gi, className: "", existingClaim: ""}
  args: []                  # more flags, such as --keep-days=90
  resources:
    requests: {cpu: "4", memory: 2Gi}
    limits: {cpu: "4", memory: 6Gi}

metricsPort: 9090
resources:
  requests: {cpu: "2", memory: 1Gi}
  limits: {cpu: "2", memory: 2Gi}

priorityClassName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
