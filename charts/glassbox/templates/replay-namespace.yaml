{{- $namespace := include "glassbox.replayNamespace" . }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  labels:
    {{- include "glassbox.labels" (list . "replay") | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/enforce-version: latest
---
# The second fence. Some networks ignore policies, so the launcher blocks sockets itself.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: {{ quote $namespace }}
  labels: {{- include "glassbox.labels" (list . "replay") | nindent 4 }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
