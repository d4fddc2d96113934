{{- with .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "glassbox.metadata" (list $ "config") | nindent 2 }}
data:
  config.yaml: {{ toYaml . | quote }}
{{- end }}
