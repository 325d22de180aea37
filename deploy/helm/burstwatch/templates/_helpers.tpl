{{- define "burstwatch.name" -}}
{{- ternary .Release.Name (printf "%s-burstwatch" .Release.Name) (contains "burstwatch" .Release.Name) | trunc 56 | trimSuffix "-" -}}
{{- end -}}

{{- define "burstwatch.selector" -}}
app.kubernetes.io/name: burstwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "burstwatch.labels" -}}
{{ include "burstwatch.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The spec of a pod that runs one command. It takes `root`, `command` and `resources`. */}}
{{- define "burstwatch.pod" -}}
{{- $values := .root.Values -}}
{{- if and $values.secret.settings (not $values.secret.name) }}{{ fail "secret.settings needs secret.name" }}{{ end -}}
serviceAccountName: {{ include "burstwatch.name" .root }}
automountServiceAccountToken: false
# Their variables would begin with BURSTWATCH_, like the settings.
enableServiceLinks: false
terminationGracePeriodSeconds: 30
securityContext: {{ toJson $values.podSecurityContext }}
imagePullSecrets: {{ toJson $values.image.pullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
affinity: {{ toJson $values.affinity }}
volumes:
  - name: config
    configMap: {name: {{ include "burstwatch.name" .root }}}
  - name: tmp
    emptyDir: {}
  {{- with $values.secret.name }}
  - name: secrets
    secret: {secretName: {{ quote . }}, defaultMode: 0440}
  {{- end }}
containers:
  - name: {{ .command }}
    image: "{{ required "image.repository is required" $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
    imagePullPolicy: {{ $values.image.pullPolicy }}
    args: [{{ .command }}]
    env:
      - {name: BURSTWATCH_CONFIG, value: /config/burstwatch.toml}
      - {name: BURSTWATCH_KAFKA, value: {{ required "kafka is required" $values.kafka | quote }}}
      {{- if not (has "redis" $values.secret.settings) }}
      - {name: BURSTWATCH_REDIS, value: {{ required "redis is required" $values.redis | quote }}}
      {{- end }}
      - {name: BURSTWATCH_LOG_LEVEL, value: {{ quote $values.log.level }}}
      - {name: BURSTWATCH_LOG_FORMAT, value: {{ quote $values.log.format }}}
      {{- range $values.secret.settings }}
      - {name: BURSTWATCH_{{ upper . }}_FILE, value: /secrets/{{ . }}}
      {{- end }}
      {{- range $values.env }}
      - {{ toJson . }}
      {{- end }}
    volumeMounts:
      - {name: config, mountPath: /config, readOnly: true}
      - {name: tmp, mountPath: /tmp}
      {{- if $values.secret.name }}
      - {name: secrets, mountPath: /secrets, readOnly: true}
      {{- end }}
    resources: {{ toJson .resources }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    {{- if ne .command "check" }}
    ports:
      - {name: http, containerPort: 6066}
    # On another model of CPU than the image was built on, a worker first compiles the detector.
    startupProbe:
      httpGet: {path: /healthz, port: http}
      periodSeconds: 5
      timeoutSeconds: 5
      failureThreshold: 120
    livenessProbe:
      httpGet: {path: /healthz, port: http}
      periodSeconds: 15
      timeoutSeconds: 10
    {{- end }}
    {{- if eq .command "worker" }}
    readinessProbe:
      httpGet: {path: /readyz, port: http}
      timeoutSeconds: 5
    {{- end }}
{{- end -}}

{{/* It takes `replicas` and `strategy` as well. */}}
{{- define "burstwatch.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "burstwatch.name" .root }}-{{ .command }}
  labels: {{- include "burstwatch.labels" .root | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  strategy: {type: {{ .strategy }}}
  selector:
    matchLabels: {{- include "burstwatch.selector" .root | nindent 6 }}
      app.kubernetes.io/component: {{ .command }}
  template:
    metadata:
      labels: {{- include "burstwatch.labels" .root | nindent 8 }}
        app.kubernetes.io/component: {{ .command }}
      # Settings are read at the start, so a change must replace the pods.
      annotations: {{ merge (dict "checksum/config" (sha256sum .root.Values.config)) .root.Values.podAnnotations | toJson }}
    spec: {{- include "burstwatch.pod" . | nindent 6 }}
{{- end -}}
