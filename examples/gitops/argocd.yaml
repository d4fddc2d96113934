# Argo CD applies the approvals and holds in a repository, and nothing else that is put there.
# Install the health checks in argocd-health.yaml too.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: recalls
  namespace: argocd
spec:
  sourceRepos: [https://git.example.com/recalls.git]
  destinations:
    - {server: "https://kubernetes.default.svc", namespace: glassbox}
  namespaceResourceWhitelist:
    - {group: glassbox.dev, kind: "*"}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: recalls
  namespace: argocd
spec:
  project: recalls
  source:
    repoURL: https://git.example.com/recalls.git
    targetRevision: main
    path: .
    directory: {recurse: true}
  destination: {server: "https://kubernetes.default.svc", namespace: glassbox}
  syncPolicy:
    automated: {prune: true, selfHeal: true, allowEmpty: true}
