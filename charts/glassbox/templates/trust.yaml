{{- if not .Values.trial.enabled }}
{{- range $name, $trust := .Values.trust }}
{{- with $trust.policy }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "glassbox.metadata" (list $ $name) | nindent 2 }}
data:
  policy.json: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}
