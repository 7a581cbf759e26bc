{{- define "berth.labels" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "berth.serviceLabels" -}}
app.kubernetes.io/name: berth-service
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "berth.server" -}}
{{- if .Values.server }}
{{- .Values.server }}
{{- else if .Values.service.enabled }}
{{- ternary "https" "http" (ne .Values.service.tlsSecret "") }}://{{ .Release.Name }}-service.{{ .Release.Namespace }}.svc:8080
{{- end }}
{{- end }}

{{- define "berth.serverTokenSecret" -}}
{{- if .Values.server }}
{{- .Values.serverTokenSecret }}
{{- else if .Values.service.enabled }}
{{- .Values.serverTokenSecret | default .Values.service.tokensSecret }}
{{- end }}
{{- end }}

{{- define "berth.pod" -}}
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
      matchLabels: {{- .labels | nindent 8 }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "berth.image" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "berth.container" -}}
{{ include "berth.image" . }}
resources: {{ toJson .Values.resources }}
volumeMounts:
  - {name: config, mountPath: /etc/berth, readOnly: true}
  - {name: epochs, mountPath: /var/lib/berth}
  - {name: compiled, mountPath: /var/cache/berth}
  - {name: scratch, mountPath: /tmp}
  {{- if include "berth.serverTokenSecret" . }}
  - {name: server-token, mountPath: /etc/berth-token, readOnly: true}
  {{- end }}
  {{- if (.Values.learning).modelConfigMap }}
  - {name: model, mountPath: /etc/berth-model, readOnly: true}
  {{- end }}
  {{- if .Values.serverCaSecret }}
  - {name: server-ca, mountPath: /etc/berth-ca, readOnly: true}
  {{- end }}
{{- end }}
