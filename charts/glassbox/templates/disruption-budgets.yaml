{{- if and .Values.disruptionBudget.enabled (not .Values.trial.enabled) }}
{{- range list "receiver" "operator" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "glassbox.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  # Or an outage of the database would keep every node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "glassbox.selector" (list $ .) | nindent 6 }}
{{- end }}
{{- end }}
