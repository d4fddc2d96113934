{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor.enabled }}
{{- $ports := ternary (dict "trial" "otlp-http") (dict "receiver" "otlp-http" "operator" "health") .Values.trial.enabled }}
{{- range $component, $port := $ports }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "glassbox.name" $ | trunc 46 | trimSuffix "-" }}-{{ $component }}-metrics
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "glassbox.labels" (list $ "metrics") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "glassbox.selector" (list $ $component) | nindent 4 }}
  ports:
    - {name: {{ $component }}, port: {{ ternary 8081 4318 (eq $port "health") }}, targetPort: {{ $port }}}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "glassbox.monitoringMetadata" (list . "metrics" $monitoring.serviceMonitor.labels) | nindent 2 }}
spec:
  # So the job is "glassbox", which the alerts and the dashboard select.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "glassbox.selector" (list . "metrics") | nindent 6 }}
  endpoints:
    {{- range $component, $_ := $ports }}
    - port: {{ $component }}
      interval: {{ quote $monitoring.serviceMonitor.interval }}
      {{- if and (eq $component "receiver") $.Values.tls.secretName }}
      scheme: https
      tlsConfig: {{- toYaml $monitoring.serviceMonitor.tlsConfig | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "glassbox.monitoringMetadata" (list . "alerts" $monitoring.alerts.labels) | nindent 2 }}
{{- $ours := printf "job=\"glassbox\", namespace=%q" .Release.Namespace }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "job=\"glassbox\"" $ours | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
{{- $labels := $monitoring.dashboard.labels | default (dict "grafana_dashboard" "1") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "glassbox.monitoringMetadata" (list . "dashboard" $labels) | nindent 2 }}
data:
  glassbox.json: {{ .Files.Get "files/dashboard.json" | mustFromJson | toJson | quote }}
{{- end }}

{{- /* Takes (list $ COMPONENT LABELS), where the labels are those by which a tool finds the object. */}}
{{- define "glassbox.monitoringMetadata" -}}
{{- merge (include "glassbox.metadata" (initial .) | fromYaml) (dict "labels" (last .)) | toYaml -}}
{{- end }}
