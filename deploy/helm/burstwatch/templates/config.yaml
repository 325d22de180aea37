apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "burstwatch.name" . }}
  labels: {{- include "burstwatch.labels" . | nindent 4 }}
data:
  burstwatch.toml: {{ toJson .Values.config }}
