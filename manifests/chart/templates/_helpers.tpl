{{/* Names are fixed, since a cluster runs one Foresail: Helm then refuses a second release. */}}

{{- define "foresail.labels" -}}
app.kubernetes.io/name: foresail
{{- end }}

{{- define "foresail.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* The Secret whose ca.crt verifies the adapter. */}}
{{- define "foresail.tlsSecret" -}}
{{- if eq .Values.certificates.source "own" -}}
foresail-tls
{{- else if eq .Values.certificates.source "certManager" -}}
foresail-serving
{{- else -}}
{{ required "certificates.source=secret needs certificates.secretName" .Values.certificates.secretName }}
{{- end }}
{{- end }}

{{/* Not empty if the scaler is on. `helm upgrade --reuse-values` from a release that had no such value leaves it unset. */}}
{{- define "foresail.keda" -}}
{{- if (.Values.keda).enabled }}true{{ end }}
{{- end }}

{{- define "foresail.kedaNamespace" -}}
{{ .Values.keda.namespace | default "keda" }}
{{- end }}

{{- define "foresail.kedaPort" -}}
{{ .Values.ports.keda | default 7443 }}
{{- end }}

{{- define "foresail.subject" -}}
subjects:
  - kind: ServiceAccount
    name: foresail
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- define "foresail.args" -}}
- --secure-port={{ .Values.ports.https }}
{{- if .Values.metrics.plainHTTP }}
- --metrics-address=:{{ .Values.ports.metrics }}
{{- end }}
{{- if .Values.apiService.enabled }}
- --apiservice-owner=foresail
{{- else }}
- --apiservice=false
{{- end }}
{{- if include "foresail.keda" . }}
- --keda-address=:{{ include "foresail.kedaPort" . }}
- --keda-namespace={{ include "foresail.kedaNamespace" . }}
{{- end }}
{{- if (.Values.vpa).enabled }}
- --vpa-recommender
{{- end }}
{{- if ne .Values.certificates.source "own" }}
- --tls-cert-file=/etc/foresail/tls/tls.crt
- --tls-private-key-file=/etc/foresail/tls/tls.key
{{- if .Values.apiService.enabled }}
- --apiservice-ca-file=/etc/foresail/tls/ca.crt
{{- end }}
{{- end }}
{{- if .Values.prometheus.url }}
{{- include "foresail.prometheusArgs" .Values.prometheus }}
{{- end }}
- --v={{ .Values.logLevel }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "foresail.prometheusArgs" }}
{{- $flags := dict "prometheus" .url "prometheus-username" .username "prometheus-server-name" .serverName "prometheus-tenant-header" .tenantHeader
  "prometheus-auth" .auth "prometheus-aws-role" .awsRole
  "query-namespaces" (join "," .queryNamespaces) "query-namespace-label" .queryNamespaceLabel "prometheus-timeout" .queryTimeout "warm-start" .warmStart }}
{{- with .credentials }}
{{- range $flag, $key := dict "bearer-token" .bearerTokenKey "password" .passwordKey "ca" .caKey "cert" .certKey "key" .keyKey "tenant" .tenantKey }}
{{- if $key }}
{{- $_ := required "a key in prometheus.credentials needs prometheus.credentials.secretName" $.credentials.secretName }}
{{- $_ = set $flags (printf "prometheus-%s-file" $flag) (printf "/etc/foresail/prometheus/%s" $key) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $flag, $value := $flags }}
{{- if $value }}
- {{ printf "--%s=%s" $flag $value | quote }}
{{- end }}
{{- end }}
{{- end }}
