groups:
  - name: burstwatch-topics
    rules:
      # The notifier sets this gauge, so the alert follows its mutes and its all-clear. It outlasts a handover.
      - alert: BurstwatchEmergency
        expr: max by (board, topic_id) (last_over_time(burstwatch_incident_ongoing[5m])) == 1
        labels:
          severity: critical
        annotations:
          summary: Emergency on {{ $labels.board }}
          description: >-
            {{ with printf "burstwatch_incident_ongoing{topic_id=%q}" $labels.topic_id | query }}
            {{- . | first | label "terms" }}{{ end }}

  - name: burstwatch-pipeline
    rules:
      - alert: BurstwatchDown
        expr: absent(burstwatch_consumer_lag{agent="burst"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: No worker is reading posts

      - alert: BurstwatchLagging
        expr: sum by (agent) (max by (agent, partition) (burstwatch_consumer_lag)) > 10000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.agent }} agent is {{ $value | humanize }} records behind

      - alert: BurstwatchStalled
        expr: sum by (agent) (burstwatch_stalled_partitions) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.agent }} agent has stalled partitions; its log and /readyz say why

      # The day's memory keeps the alert up if the process that polled the source has gone too.
      - alert: BurstwatchSourceDead
        expr: time() - max by (source) (last_over_time(burstwatch_source_fresh_timestamp_seconds[1d])) > 1800
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.source }} has not answered for {{ $value | humanizeDuration }}"

      - alert: BurstwatchBoardSilent
        expr: time() - max by (board) (last_over_time(burstwatch_board_silent_timestamp_seconds[2m]))
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.board }} has had no post for {{ $value | humanizeDuration }}"

      - alert: BurstwatchDeadLetters
        expr: sum by (reason) (increase(burstwatch_dead_letters_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Records are being set aside as {{ $labels.reason }}

      - alert: BurstwatchStoreFailing
        expr: sum(increase(burstwatch_failures_total{cause="store"}[2m])) > 0
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: Workers cannot write their checkpoints

      - alert: BurstwatchNotificationsFailing
        expr: sum(increase(burstwatch_notifications_total{outcome="failed"}[6m])) > 0
        for: 7m
        labels:
          severity: critical
        annotations:
          summary: Notifications are not getting through
