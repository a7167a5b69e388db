# A health check for HPAs that stays Healthy while Foresail withholds a value. It replaces Argo CD's own, for every HPA:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-cm-hpa.yaml
data:
  resource.customizations.health.autoscaling_HorizontalPodAutoscaler: |
    if obj.apiVersion == "autoscaling/v1" then
      return {status = "Healthy", message = "autoscaling/v1 has no conditions to check"}
    end
    if obj.status == nil or obj.status.conditions == nil then
      return {status = "Progressing", message = "Waiting for the HPA controller"}
    end
    -- A condition does not say which external metric failed, so it is excused only if all of them are Foresail's.
    local foresail = {["desired-replicas"] = true, ["foresail-desired-replicas"] = true}
    local excused = true
    for _, metric in ipairs(obj.spec.metrics or {}) do
      if metric.external ~= nil and not foresail[metric.external.metric.name] then
        excused = false
      end
    end
    local health = {status = "Healthy", message = "Scaling"}
    for _, condition in ipairs(obj.status.conditions) do
      local needed = condition.type == "AbleToScale" or condition.type == "ScalingActive"
      -- ScalingDisabled only means that the workload was set to zero.
      if needed and condition.status == "False" and condition.reason ~= "ScalingDisabled" then
        if not (excused and condition.reason == "FailedGetExternalMetric") then
          return {status = "Degraded", message = condition.message}
        end
        health.message = "Holding: Foresail has no value. Its ScalingPolicy says why"
      end
    end
    return health
