# For the people who look, with `kubectl get` and `kubectl glassbox`. It is bound to nobody. It reads
# no Secret, since the one that holds the API's token may hold the signing key too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "glassbox.metadata" (list . "viewer") | nindent 2 }}
rules:
  - apiGroups: [glassbox.dev]
    resources: [campaigns, quarantines, replayapprovals]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
