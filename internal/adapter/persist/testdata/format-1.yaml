apiVersion: foresail.dev/v1alpha1
kind: PolicyCheckpoint
metadata: {name: web-state, namespace: shop}
spec:
  format: 1
  algorithm: bandit
  savedAt: "2026-01-05T09:00:00Z"
  checksum: d78e3c38d98d17d7355ec4a989e477bace56a6fa2508121a520146cd0a23ec80
  state: bGVhcm5lZA==
  origin: {policyUID: policy-1, workloadUID: workload-1, reset: "3", seededFrom: trained, wantsHistory: true, badMatched: ab12}
