# Flux applies the approvals and holds in a repository, as an account that can do nothing else.
# Apply this in the namespace of the GlassBox release.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: recalls
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: recalls
rules:
  - apiGroups: [glassbox.dev]
    resources: [campaigns, quarantines, replayapprovals]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: recalls
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: recalls}
subjects:
  - {kind: ServiceAccount, name: recalls}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: recalls
spec:
  url: https://git.example.com/recalls.git
  ref: {branch: main}
  interval: 1m
---
# It is ready when every recovery has closed, and fails at once if one is refused.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: approvals
spec:
  sourceRef: {kind: GitRepository, name: recalls}
  path: ./approvals
  targetNamespace: glassbox
  serviceAccountName: recalls
  interval: 10m
  prune: true
  wait: true
  timeout: 30m
---
# Campaigns and Quarantines. They are not ready while they hold a decision, so nothing waits for them.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: holds
spec:
  sourceRef: {kind: GitRepository, name: recalls}
  path: ./holds
  targetNamespace: glassbox
  serviceAccountName: recalls
  interval: 10m
  prune: true
