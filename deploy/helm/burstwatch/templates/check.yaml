# `helm test` runs `burstwatch check`.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "burstwatch.name" . }}-check
  labels: {{- include "burstwatch.labels" . | nindent 4 }}
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  {{- include "burstwatch.pod" (dict "root" . "command" "check" "resources" .Values.ingest.resources) | nindent 2 }}
