# For the people or robots that apply approvals, revoke them and release holds. It is bound to
# nobody and is no part of `edit`, so it is only ever granted on purpose.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "glassbox.metadata" (list . "approver") | nindent 2 }}
rules:
  - apiGroups: [glassbox.dev]
    resources: [campaigns]
    verbs: [get, list, watch]
  - apiGroups: [glassbox.dev]
    resources: [quarantines]
    verbs: [get, list, watch, patch]
  - apiGroups: [glassbox.dev]
    resources: [replayapprovals]
    verbs: [get, list, watch, create, patch]
