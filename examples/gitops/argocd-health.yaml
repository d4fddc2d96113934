# Health checks for Argo CD, which would otherwise leave GlassBox's resources out of an
# application's health. Merge them into its settings:
#
#   kubectl --namespace argocd patch configmap argocd-cm --patch-file argocd-health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  # The three kinds have the same conditions, and so the same check.
  resource.customizations.health.glassbox.dev_Campaign: &check |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end

    -- At most one condition is true. With none, decisions are held until a person acts.
    local meaning = {Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded"}
    local health = {status = "Suspended"}
    for _, condition in ipairs(status.conditions or {}) do
      health.message = condition.message
      if condition.status == "True" then
        health.status = meaning[condition.type]
      end
    end
    return health
  resource.customizations.health.glassbox.dev_Quarantine: *check
  resource.customizations.health.glassbox.dev_ReplayApproval: *check
