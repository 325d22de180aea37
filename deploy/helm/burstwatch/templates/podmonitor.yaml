{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "burstwatch.name" . }}
  labels: {{ merge (include "burstwatch.labels" . | fromYaml) .Values.podMonitor.labels | toJson }}
spec:
  # The dashboards and the alerts expect the job `burstwatch`.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "burstwatch.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      {{- if has "token" .Values.secret.settings }}
      authorization:
        credentials: {name: {{ quote .Values.secret.name }}, key: token}
      {{- end }}
{{- end }}
