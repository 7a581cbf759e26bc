{{- if .Values.service.enabled }}
{{- $own := .Values.service }}
{{- $name := print .Release.Name "-service" }}
{{- $scheme := ternary "HTTPS" "HTTP" (ne $own.tlsSecret "") }}
{{- $several := gt (int $own.replicas) 1 }}
{{- if not $own.tokensSecret }}
{{- fail "service.tokensSecret must name a Secret of tokens, since every pod in the cluster can reach the service" }}
{{- end }}
{{- if and $several (not $own.databaseSecret) }}
{{- fail "service.replicas above 1 needs service.databaseSecret, since replicas share their store through PostgreSQL" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth.serviceLabels" . | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  {{- if not $own.databaseSecret }}
  strategy: {type: Recreate}  # the volume is one pod's at a time
  {{- end }}
  selector:
    matchLabels: {{- include "berth.serviceLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.serviceLabels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      {{- include "berth.pod" (dict "Values" .Values "labels" (include "berth.serviceLabels" .)) | nindent 6 }}
      containers:
        - name: berth
          {{- include "berth.image" . | nindent 10 }}
          resources: {{ toJson $own.resources }}
          args:
            - serve
            - --host=0.0.0.0
            - --port=8080
            - --tokens=/etc/berth/tokens/tokens
            {{- if $own.databaseSecret }}
            - --database-file=/etc/berth/database/url
            {{- else }}
            - --data=/var/lib/berth
            {{- end }}
            {{- if $own.tlsSecret }}
            - --tls-cert=/etc/berth/tls/tls.crt
            - --tls-key=/etc/berth/tls/tls.key
            {{- end }}
            {{- range $own.args }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:  # requests still come until every node has heard that the pod is going
              exec: {command: [sleep, "5"]}
          volumeMounts:
            - {name: tokens, mountPath: /etc/berth/tokens, readOnly: true}
            {{- if $own.databaseSecret }}
            - {name: database, mountPath: /etc/berth/database, readOnly: true}
            {{- else }}
            - {name: store, mountPath: /var/lib/berth}
            {{- end }}
            {{- if $own.tlsSecret }}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- end }}
            - {name: compiled, mountPath: /var/cache/berth}
            - {name: scratch, mountPath: /tmp}
      terminationGracePeriodSeconds: 45
      volumes:
        - {name: tokens, secret: {secretName: {{ quote $own.tokensSecret }}, items: [{key: tokens, path: tokens}]}}
        {{- if $own.databaseSecret }}
        - {name: database, secret: {secretName: {{ quote $own.databaseSecret }}, items: [{key: url, path: url}]}}
        {{- else }}
        - {name: store, persistentVolumeClaim: {claimName: {{ $own.storage.existingClaim | default $name | quote }}}}
        {{- end }}
        {{- with $own.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        - {name: compiled, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth.serviceLabels" . | nindent 4 }}
spec:
  selector: {{- include "berth.serviceLabels" . | nindent 4 }}
  ports:
    - {name: {{ lower $scheme }}, port: 8080, targetPort: http}
{{- if not (or $own.databaseSecret $own.storage.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth.serviceLabels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}  # it holds the named policies
spec:
  accessModes: [ReadWriteOnce]
  {{- with $own.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $own.storage.size }}}
{{- end }}
{{- if $several }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth.serviceLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "berth.serviceLabels" . | nindent 6 }}
{{- end }}
{{- end }}
