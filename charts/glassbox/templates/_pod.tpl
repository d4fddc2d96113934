{{/* What all pods have in common. */}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "glassbox.podMetadata" -}}
{{- $values := (first .).Values -}}
{{- $annotations := deepCopy $values.podAnnotations -}}
{{- if and $values.config (has (last .) (list "receiver" "trial")) -}}
{{- /* The configuration is read once, at the start. */ -}}
{{- $_ := set $annotations "checksum/config" (toYaml $values.config | sha256sum) -}}
{{- end -}}
labels: {{- merge (include "glassbox.labels" . | fromYaml) $values.podLabels | toYaml | nindent 2 }}
{{- with $annotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "glassbox.podSettings" -}}
{{- /* Service links would put GLASSBOX_* variables of their own in the environment. */ -}}
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "glassbox.containerSettings" -}}
image: {{ include "glassbox.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* Takes (list PORT SCHEME): where health checks are served. */}}
{{- define "glassbox.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: {{ first . }}, scheme: {{ last . | upper }}}
  periodSeconds: 1
  failureThreshold: 120
livenessProbe:
  httpGet: {path: /healthz, port: {{ first . }}, scheme: {{ last . | upper }}}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: {{ first . }}, scheme: {{ last . | upper }}}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}
