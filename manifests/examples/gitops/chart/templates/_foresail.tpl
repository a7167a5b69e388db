{{/*
foresail.adopt does to a chart's HPA what `foresail adopt` does to a file. Copy this file as it is.

  {{ include "foresail.adopt" (dict "hpa" (include "my.hpa" .) "values" .Values.foresail) }}

values.mode is off (the HPA alone), shadow (the HPA and a policy) or live (the HPA reads the policy).
*/}}
{{- define "foresail.adopt" -}}
{{- $values := .values | default dict -}}
{{- /* YAML reads a bare off as false, which default replaces. */ -}}
{{- $mode := $values.mode | default "off" | toString -}}
{{- if not (has $mode (list "off" "shadow" "live")) -}}
  {{- fail (printf "foresail.mode is %q; want off, shadow or live" $mode) -}}
{{- end -}}
{{- if or (eq $mode "off") (not (trim .hpa)) -}}
{{ .hpa }}
{{- else -}}
{{- $hpa := fromYaml .hpa -}}
{{- if ne (toString $hpa.apiVersion) "autoscaling/v2" -}}
  {{- fail "foresail.adopt needs one autoscaling/v2 HorizontalPodAutoscaler" -}}
{{- end -}}
{{- $spec := $hpa.spec -}}
{{- $name := $hpa.metadata.name -}}
{{- $record := merge (dict "version" 1 "policy" $name) (deepCopy (pick $spec "metrics" "behavior")) -}}

{{- $default := dict "name" "cpu" "target" (dict "type" "Utilization" "averageUtilization" 80) -}}
{{- $metrics := $spec.metrics | default (list (dict "type" "Resource" "resource" $default)) -}}
{{- $cpu := dict -}}
{{- range $metrics -}}
  {{- $source := .resource | default .containerResource | default dict -}}
  {{- if and (not $cpu) (eq (toString $source.name) "cpu") }}{{ $cpu = $source }}{{ end -}}
{{- end -}}
{{- $behavior := $spec.behavior | default dict -}}
{{- $scaleDown := $behavior.scaleDown | default dict -}}
{{- $choseWindow := not (kindIs "invalid" $scaleDown.stabilizationWindowSeconds) -}}

{{- $baseline := dict "scaleDownSeconds" (ternary $scaleDown.stabilizationWindowSeconds 300 $choseWindow) -}}
{{- $old := 0 -}}
{{- if $cpu -}}
  {{- $old = int $cpu.target.averageUtilization -}}
  {{- $_ := ternary (dict "cpuUtilization" $old) (dict "cpuAverageValue" $cpu.target.averageValue) (gt $old 0) | merge $baseline -}}
{{- end -}}

{{- if eq $mode "shadow" -}}
{{ .hpa }}
{{- else -}}
  {{- if $cpu -}}
    {{- if not (or $old $values.guard) -}}
      {{- fail "the HPA's CPU target is not a utilization, so set foresail.guard, in percent of the request" -}}
    {{- end -}}
    {{- $guard := $values.guard | default (max $old (min 88 (div (mul 176 $old) 100))) | int -}}
    {{- if lt $guard (int (max $old 1)) -}}
      {{- fail (printf "foresail.guard is %v; want a number no lower than the CPU target of %d" $values.guard $old) -}}
    {{- end -}}
    {{- $_ := set $cpu "target" (dict "type" "Utilization" "averageUtilization" $guard) -}}
    {{- $_ = set $record "guard" $cpu.target -}}
    {{- if and (eq (len $metrics) 1) (not $choseWindow) -}}
      {{- $_ = set $spec "behavior" (set $behavior "scaleDown" (set $scaleDown "stabilizationWindowSeconds" 0)) -}}
      {{- $_ = set $record "zeroedWindow" true -}}
    {{- end -}}
  {{- end -}}
  {{- $relay := dig "relay" "metric" "" ($values.policy | default dict) -}}
  {{- if $relay }}{{ $_ := set $record "relay" $relay }}{{ end -}}
  {{- $metric := dict "name" ($relay | default "desired-replicas") "selector" (dict "matchLabels" (dict "policy" $name)) -}}
  {{- $external := dict "metric" $metric "target" (dict "type" "AverageValue" "averageValue" "1") -}}
  {{- $_ := set $spec "metrics" (prepend $metrics (dict "type" "External" "external" $external)) -}}
  {{- $_ = set $hpa.metadata "annotations" (set ($hpa.metadata.annotations | default dict) "foresail.dev/adoption" (toJson $record)) -}}
{{ toYaml $hpa }}
{{- end }}
---
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata: {{- pick $hpa.metadata "name" "namespace" "labels" | toYaml | nindent 2 }}
spec: {{- set (deepCopy ($values.policy | default dict)) "baseline" $baseline | toYaml | nindent 2 }}
{{- end -}}
{{- end -}}
