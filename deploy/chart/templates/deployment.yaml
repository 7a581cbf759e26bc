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
      {{- include "berth.pod" (dict "Values" .Values "labels" (include "berth.labels" .)) | nindent 6 }}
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
            {{- with include "berth.server" . }}
            - {{ print "--server=" . | quote }}
            {{- if include "berth.serverTokenSecret" $ }}
            - --server-token-file=/etc/berth-token/token
            {{- end }}
            {{- if $.Values.serverCaSecret }}
            - --server-ca=/etc/berth-ca/ca.crt
            {{- end }}
            {{- end }}
            {{- with .Values.learning }}
            {{- if .predict }}
            - --predict
            {{- end }}
            {{- if .forecast }}
            - --forecast
            {{- end }}
            {{- if .modelConfigMap }}
            - --learned=/etc/berth-model/model
            {{- end }}
            {{- if and (or .predict .forecast .modelConfigMap) (not (dig "learning" "history" "" $.Values.config)) }}
            - --history=/var/lib/berth/history.json.gz
            {{- end }}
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
        {{- with include "berth.serverTokenSecret" . }}
        - {name: server-token, secret: {secretName: {{ quote . }}, items: [{key: token, path: token}]}}
        {{- end }}
        {{- with (.Values.learning).modelConfigMap }}
        - {name: model, configMap: {name: {{ quote . }}, optional: true}}
        {{- end }}
        {{- with .Values.serverCaSecret }}
        - {name: server-ca, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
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
