apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "burstwatch.name" . }}
  labels: {{- include "burstwatch.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
