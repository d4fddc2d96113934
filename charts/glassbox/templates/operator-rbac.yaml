{{- $name := printf "%s-operator" (include "glassbox.name" .) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "glassbox.metadata" (list . "operator") | nindent 2 }}
  annotations: {{- toYaml .Values.operator.serviceAccountAnnotations | nindent 4 }}
---
# The operator can change no spec, and can neither create nor delete an approval.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "glassbox.metadata" (list . "operator") | nindent 2 }}
rules:
  - apiGroups: [glassbox.dev]
    resources: [campaigns, quarantines]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [glassbox.dev]
    resources: [replayapprovals]
    verbs: [get, list, watch]
  - apiGroups: [glassbox.dev]
    resources: [campaigns/status, quarantines/status, replayapprovals/status]
    verbs: [patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [glassbox-operator]
    verbs: [get, patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  {{- with include "glassbox.valueSecret" . }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ . }}]
    verbs: [get, patch]
  {{- end }}
---
# Pods only in the replay namespace: creating one grants every Secret beside it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ include "glassbox.replayNamespace" . | quote }}
  labels: {{- include "glassbox.labels" (list . "operator") | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
{{- range list .Release.Namespace (include "glassbox.replayNamespace" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels: {{- include "glassbox.labels" (list $ "operator") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
