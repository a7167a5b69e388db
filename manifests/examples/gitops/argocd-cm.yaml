# A health check for ScalingPolicies. Merge it into Argo CD's settings:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-cm.yaml
data:
  resource.customizations.health.foresail.dev_ScalingPolicy: |
    local status = obj.status
    if status == nil or status.conditions == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for Foresail to see the policy"}
    end
    -- These pass without a change to the policy: in one sync it may come before its HPA, workload or pods.
    local passing = {HPANotFound = true, TargetNotFound = true, NoSignal = true}
    -- These are deliberate.
    local resting = {ScaledToZero = true, ScaledObjectPaused = true, HeldForRollout = true}
    for _, condition in ipairs(status.conditions) do
      if condition.type == "Ready" then
        if condition.status == "True" or resting[condition.reason] then
          return {status = "Healthy", message = (status.mode or "Shadow") .. ": " .. (status.reason or condition.reason)}
        elseif passing[condition.reason] then
          return {status = "Progressing", message = condition.message}
        end
        return {status = "Degraded", message = condition.message}
      end
    end
    return {status = "Progressing", message = "Waiting for a first decision"}
