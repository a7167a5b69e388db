{{- if include "foresail.keda" . -}}
{{- $keda := include "foresail.kedaNamespace" . -}}
# The adapter fills in both Secrets: this one with the scaler's CA, and the next with the certificate that KEDA presents.
apiVersion: v1
kind: Secret
metadata:
  name: foresail-keda-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: foresail-keda
  namespace: {{ quote $keda }}
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: foresail-keda
  namespace: {{ quote $keda }}
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [foresail-keda]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: foresail-keda
  namespace: {{ quote $keda }}
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: foresail-keda}
{{ include "foresail.subject" . }}
---
apiVersion: keda.sh/v1alpha1
kind: ClusterTriggerAuthentication
metadata:
  name: foresail
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
spec:
  secretTargetRef:
    - {parameter: caCert, name: foresail-keda, key: ca.crt}
    - {parameter: tlsClientCert, name: foresail-keda, key: tls.crt}
    - {parameter: tlsClientKey, name: foresail-keda, key: tls.key}
{{- if (.Values.keda.networkPolicy).enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: foresail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "foresail.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $keda }}}
      ports:
        - port: {{ include "foresail.kedaPort" . }}
    # A policy closes every port that it does not name.
    - ports:
        - port: {{ .Values.ports.https }}
        {{- if .Values.metrics.plainHTTP }}
        - port: {{ .Values.ports.metrics }}
        {{- end }}
{{- end }}
{{- end }}
