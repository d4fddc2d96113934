{{/* The prefix of every name, short enough to leave room for a suffix. */}}
{{- define "glassbox.name" -}}
{{- $name := ternary .Release.Name (printf "%s-glassbox" .Release.Name) (contains "glassbox" .Release.Name) -}}
{{- $name | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "glassbox.replayNamespace" -}}
{{- .Values.replay.namespace | default (printf "%s-replay" .Release.Namespace) -}}
{{- end }}

{{- define "glassbox.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}
{{- end -}}
{{- end -}}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "glassbox.selector" -}}
app.kubernetes.io/name: glassbox
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "glassbox.labels" -}}
{{- $root := first . -}}
{{ include "glassbox.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- /* Flux appends build metadata to the version, and a label cannot hold its plus sign. */}}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The metadata of a component's object in the release's namespace. Takes (list $ COMPONENT). */}}
{{- define "glassbox.metadata" -}}
name: {{ include "glassbox.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "glassbox.labels" . | nindent 2 }}
{{- end }}
