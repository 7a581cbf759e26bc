{{- $dispatches := eq .Values.mode "dispatch" }}
{{- if and $dispatches (eq .Values.schedulerName "default-scheduler") }}
{{- fail "schedulerName must differ from the default scheduler's, or both would bind the same pods" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  replicas: {{ ternary .Values.replicas 1 $dispatches }}
  selector:
    matchLabels: {{- include "berth.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ toJson .Values.config | sha256sum | quote }}  # so that a new config restarts the pods
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "berth.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: compile  # beforehand, so that no replica holds the lease while it can't yet plan
          {{- include "berth.container" . | nindent 10 }}
          command: [python, -c, "from optimizer.solving import warm_up; warm_up()"]
      containers:
        - name: berth
          {{- include "berth.container" . | nindent 10 }}
          args:
            - dispatch
            - --scheduler-name={{ .Values.schedulerName }}
            - --config=/etc/berth/config.json
            - --data=/var/lib/berth
            - --metrics=0.0.0.0:{{ .Values.metricsPort }}
            {{- with .Values.server }}
            - {{ print "--server=" . | quote }}
            {{- end }}
            {{- if eq .Values.mode "dry-run" }}
            - --dry-run
            {{- else if eq .Values.mode "shadow" }}
            - {{ print "--shadow=" .Values.shadowOf | quote }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metricsPort }}}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name }}}
        - name: epochs
          {{- with .Values.epochs.existingClaim }}
          persistentVolumeClaim: {claimName: {{ . | quote }}}
          {{- else }}
          emptyDir: {sizeLimit: {{ .Values.epochs.sizeLimit | quote }}}
          {{- end }}
        - {name: compiled, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
{{- if and $dispatches (gt (int .Values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "berth.labels" . | nindent 6 }}
{{- end }}
