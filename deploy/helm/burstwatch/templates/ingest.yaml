{{- if .Values.ingest.enabled }}
# One at a time, since a second would poll every source again.
{{ include "burstwatch.deployment" (dict "root" . "command" "ingest" "replicas" 1 "strategy" "Recreate" "resources" .Values.ingest.resources) }}
{{- end }}
