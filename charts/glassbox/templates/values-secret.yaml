{{- with include "glassbox.valueSecret" . }}
# The operator alone fills it, so an upgrade leaves its contents be.
apiVersion: v1
kind: Secret
metadata:
  name: {{ . }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "glassbox.labels" (list $ "operator") | nindent 4 }}
  annotations:
    # It may hold the only copy of a recovered decision's output.
    helm.sh/resource-policy: keep
{{- end }}
