{{- $name := include "glassbox.name" . }}
{{- with .Values.ingress }}
{{- if and .apiHost (or $.Values.trial.enabled (not $.Values.operator.api.tokenSecret.name)) }}
{{- fail "ingress.apiHost needs operator.api.tokenSecret.name, and a trial has no API to expose" }}
{{- end }}
{{- if or .receiverHost .apiHost }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "glassbox.metadata" (list $ "ingress") | nindent 2 }}
  annotations: {{- toYaml .annotations | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - secretName: {{ quote .tlsSecret }}
      hosts: {{ list .receiverHost .apiHost | compact | uniq | toJson }}
  {{- end }}
  rules:
    {{- with .receiverHost }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /v1/traces
            pathType: Exact
            backend:
              service: {name: {{ $name }}-receiver, port: {name: otlp-http}}
    {{- end }}
    {{- with .apiHost }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}-api, port: {name: api}}
    {{- end }}
{{- end }}
{{- end }}
