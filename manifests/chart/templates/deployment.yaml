{{- $supplied := ne .Values.certificates.source "own" }}
{{- $credentials := .Values.prometheus.credentials.secretName -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: foresail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "foresail.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # A new replica has this long to fail before an old one goes.
  minReadySeconds: 5
  strategy:
    rollingUpdate:
      {{- if .Values.hostNetwork }}
      # An extra pod would need a spare node with the ports free.
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      maxSurge: 1
      maxUnavailable: 0
      {{- end }}
  selector:
    matchLabels:
      {{- include "foresail.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "foresail.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: foresail
      # The leader saves every checkpoint before it stops.
      terminationGracePeriodSeconds: 45
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $field := list "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "foresail.labels" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: adapter
          image: {{ include "foresail.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "foresail.args" . | nindent 12 }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: https
              containerPort: {{ .Values.ports.https }}
            {{- if .Values.metrics.plainHTTP }}
            - name: metrics
              containerPort: {{ .Values.ports.metrics }}
            {{- end }}
            {{- if include "foresail.keda" . }}
            - name: keda
              containerPort: {{ include "foresail.kedaPort" . }}
            {{- end }}
          startupProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- if or $supplied $credentials .Values.extraVolumes }}
          volumeMounts:
            {{- if $supplied }}
            - {name: tls, mountPath: /etc/foresail/tls, readOnly: true}
            {{- end }}
            {{- if $credentials }}
            - {name: prometheus, mountPath: /etc/foresail/prometheus, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- if $supplied }}
        - name: tls
          secret:
            secretName: {{ include "foresail.tlsSecret" . | quote }}
        {{- end }}
        {{- if $credentials }}
        - name: prometheus
          secret:
            secretName: {{ quote $credentials }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
