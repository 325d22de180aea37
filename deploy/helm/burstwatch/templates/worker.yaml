{{ include "burstwatch.deployment" (dict "root" . "command" "worker" "replicas" .Values.worker.replicas "strategy" .Values.worker.strategy "resources" .Values.worker.resources) }}
---
# Any worker's page shows all boards.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "burstwatch.name" . }}
  labels: {{- include "burstwatch.labels" . | nindent 4 }}
spec:
  selector: {{- include "burstwatch.selector" . | nindent 4 }}
    app.kubernetes.io/component: worker
  ports:
    - {name: http, port: 6066, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "burstwatch.name" . }}-worker
  labels: {{- include "burstwatch.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # While Kafka or Redis is away no worker is ready, which must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "burstwatch.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
