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
      labels:
        kueue.x-k8s.io/pod-group-name: finetune
      annotations:
        kueue.x-k8s.io/pod-group-total-count: "4"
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
