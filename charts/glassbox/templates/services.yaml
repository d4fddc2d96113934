{{- $scheme := include "glassbox.scheme" . -}}
# The trial answers under the same name, so agents need no change on the way to production.
apiVersion: v1
kind: Service
metadata: {{- include "glassbox.metadata" (list . "receiver") | nindent 2 }}
spec:
  selector: {{- include "glassbox.selector" (list . (ternary "trial" "receiver" .Values.trial.enabled)) | nindent 4 }}
  ports:
    - {name: otlp-http, port: 4318, targetPort: otlp-http, appProtocol: {{ $scheme }}}
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: {{ ternary "https" "kubernetes.io/h2c" (eq $scheme "https") }}}
{{- if and .Values.operator.api.tokenSecret.name (not .Values.trial.enabled) }}
---
apiVersion: v1
kind: Service
metadata: {{- include "glassbox.metadata" (list . "api") | nindent 2 }}
spec:
  selector: {{- include "glassbox.selector" (list . "operator") | nindent 4 }}
  ports:
    - {name: api, port: 8788, targetPort: api, appProtocol: {{ $scheme }}}
{{- end }}
{{- if and .Values.actions.tokenSecret.name (not .Values.trial.enabled) }}
---
apiVersion: v1
kind: Service
metadata: {{- include "glassbox.metadata" (list . "intake") | nindent 2 }}
spec:
  selector: {{- include "glassbox.selector" (list . "operator") | nindent 4 }}
  ports:
    - {name: intake, port: 8789, targetPort: intake, appProtocol: {{ $scheme }}}
{{- end }}
