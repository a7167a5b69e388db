apiVersion: v1
kind: Service
metadata:
  name: foresail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "foresail.labels" $ | nindent 4 }}
spec:
  selector:
    {{- include "foresail.labels" . | nindent 4 }}
  ports:
    - name: https
      port: 443
      targetPort: https
    {{- if .Values.metrics.plainHTTP }}
    - name: metrics
      port: {{ .Values.ports.metrics }}
      targetPort: metrics
    {{- end }}
    {{- if include "foresail.keda" . }}
    - name: keda
      port: 9090
      targetPort: keda
      # A mesh must pass the connection through, or KEDA's certificate would not arrive.
      appProtocol: tls
    {{- end }}
