# Four workers of two GPUs each, which start together or not at all.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations:
        berth/gang: finetune
        berth/gang-size: "4"
        berth/runtime: 10m
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox
          command: [sleep, "600"]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {nvidia.com/gpu: 2}
