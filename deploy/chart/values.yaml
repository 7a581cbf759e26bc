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
config: {}                  # the config file: see docs/kubernetes/settings.md

epochs:
  existingClaim: ""         # keeps saved epochs beyond a pod's life; ReadWriteMany, since replicas share it
  sizeLimit: 2Gi            # of the emptyDir that is used otherwise

metricsPort: 9090
resources:
  requests: {cpu: "2", memory: 1Gi}
  limits: {cpu: "2", memory: 2Gi}

priorityClassName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
