{{- $policy := .Values.networkPolicy }}
{{- if and $policy.enabled (not .Values.trial.enabled) }}
{{- range $component, $ports := dict "receiver" (list "otlp-http" "otlp-grpc") "operator" (list "health" "api" "intake") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "glassbox.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "glassbox.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports:
        {{- range $ports }}
        - port: {{ . }}
        {{- end }}
      {{- with get $policy (printf "%sFrom" $component) }}
      from:
        {{- toYaml . | nindent 8 }}
        - podSelector:
            matchLabels: {{- include "glassbox.selector" (list $ "test") | nindent 14 }}
      {{- end }}
  {{- with $policy.egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
