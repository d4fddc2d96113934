{{/* What lets replicas come and go unnoticed. */}}

{{- define "glassbox.rollout" -}}
strategy:
  type: RollingUpdate
  rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "glassbox.spread" -}}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "glassbox.selector" . | nindent 8 }}
{{- end }}

{{/* Requests still arrive until every node has heard that the pod is going. With the 20 s that the
work in flight then gets, this fits in the 30 s that Kubernetes allows. */}}
{{- define "glassbox.drain" -}}
lifecycle:
  preStop:
    sleep: {seconds: 5}
{{- end }}
