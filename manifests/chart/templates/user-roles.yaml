apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foresail-view
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: {{ quote .Values.rbac.aggregate }}
rules:
  - apiGroups: [foresail.dev]
    resources: [scalingpolicies, policycheckpoints]
    verbs: [get, list, watch]
  - apiGroups: [external.metrics.k8s.io]
    resources: [desired-replicas]
    verbs: [get, list]
  # For `foresail status` and `doctor`, where the role is bound across the cluster.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [foresail]
    verbs: [get, list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.external.metrics.k8s.io]
    verbs: [get]
---
# Checkpoints and status are left out: they are the adapter's to write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foresail-edit
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: {{ quote .Values.rbac.aggregate }}
rules:
  - apiGroups: [foresail.dev]
    resources: [scalingpolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
