# For `promtool test rules`. Time starts at 0, and each series has one value a minute.
rule_files:
  - ../../deploy/prometheus/rules.yml
evaluation_interval: 1m

tests:
  - name: an incident is one alert from its page to its all-clear, though its worker changes
    interval: 1m
    input_series:
      - series: burstwatch_incident_ongoing{board="help", topic_id="a1", terms="login", instance="one"}
        values: _x10 1x9 stale
      - series: burstwatch_incident_ongoing{board="help", topic_id="a1", terms="login", instance="two"}
        values: _x22 1x177 0x10
    alert_rule_test:
      - {alertname: BurstwatchEmergency, eval_time: 9m, exp_alerts: []}
      - alertname: BurstwatchEmergency
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, board: help, topic_id: a1}
            exp_annotations: {summary: Emergency on help, description: login}
      - alertname: BurstwatchEmergency
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical, board: help, topic_id: a1}
            exp_annotations: {summary: Emergency on help, description: ""}
      - alertname: BurstwatchEmergency
        eval_time: 199m
        exp_alerts:
          - exp_labels: {severity: critical, board: help, topic_id: a1}
            exp_annotations: {summary: Emergency on help, description: login}
      - {alertname: BurstwatchEmergency, eval_time: 200m, exp_alerts: []}

  - name: an emergency that did not page, as on a muted board, wakes nobody
    interval: 1m
    input_series:
      - series: burstwatch_emergency_timestamp_seconds{board="help", topic_id="a1", terms="login"}
        values: 60x10
    alert_rule_test:
      - {alertname: BurstwatchEmergency, eval_time: 5m, exp_alerts: []}

  - name: a restart is not an outage, but three minutes without a worker are
    interval: 1m
    input_series:
      - series: burstwatch_consumer_lag{agent="burst", partition="0"}
        values: 0x4 stale _ 0x4 stale
    alert_rule_test:
      - {alertname: BurstwatchDown, eval_time: 6m, exp_alerts: []}
      - alertname: BurstwatchDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, agent: burst}
            exp_annotations: {summary: No worker is reading posts}

  - name: lag must last, and is summed over partitions
    interval: 1m
    input_series:
      - series: burstwatch_consumer_lag{agent="burst", partition="0"}
        values: 50000x2 0x2 8000x10
      - series: burstwatch_consumer_lag{agent="burst", partition="1"}
        values: 4000x20
    alert_rule_test:
      - {alertname: BurstwatchLagging, eval_time: 2m, exp_alerts: []}
      - {alertname: BurstwatchLagging, eval_time: 8m, exp_alerts: []}
      - alertname: BurstwatchLagging
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, agent: burst}
            exp_annotations: {summary: The burst agent is 12k records behind}

  - name: a source is dead after half an hour, also when its poller has gone
    interval: 1m
    input_series:
      - series: burstwatch_source_fresh_timestamp_seconds{source="alive"}
        values: 0+60x60
      - series: burstwatch_source_fresh_timestamp_seconds{source="gone"}
        values: 0+60x5 stale
    alert_rule_test:
      - {alertname: BurstwatchSourceDead, eval_time: 30m, exp_alerts: []}
      - alertname: BurstwatchSourceDead
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, source: gone}
            exp_annotations: {summary: gone has not answered for 40m 0s}

  - name: new dead letters alert, old ones do not
    interval: 1m
    input_series:
      - series: burstwatch_dead_letters_total{reason="bad_date"}
        values: 0x9 1x40
      - series: burstwatch_dead_letters_total{reason="not_json"}
        values: 7x50
    alert_rule_test:
      - alertname: BurstwatchDeadLetters
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, reason: bad_date}
            exp_annotations: {summary: Records are being set aside as bad_date}
      - {alertname: BurstwatchDeadLetters, eval_time: 30m, exp_alerts: []}

  - name: one failed checkpoint passes, and a run of them alerts
    interval: 30s
    input_series:
      - series: burstwatch_failures_total{cause="store"}
        values: 0 1x19 2+5x20
    alert_rule_test:
      - {alertname: BurstwatchStoreFailing, eval_time: 4m, exp_alerts: []}
      - alertname: BurstwatchStoreFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Workers cannot write their checkpoints}

  - name: a notification that needs one retry passes, and one that is retried every five minutes alerts
    interval: 1m
    input_series:
      - series: burstwatch_notifications_total{kind="emergency", outcome="failed"}
        values: 0 1x18 2x4 3x4 4x4
      - series: burstwatch_notifications_total{kind="emergency", outcome="sent"}
        values: 0+1x40
    alert_rule_test:
      - {alertname: BurstwatchNotificationsFailing, eval_time: 8m, exp_alerts: []}
      - alertname: BurstwatchNotificationsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Notifications are not getting through}

  - name: a short stall passes, and one that lasts alerts
    interval: 1m
    input_series:
      - series: burstwatch_stalled_partitions{agent="burst"}
        values: 0 1 1 0x5 1x10
    alert_rule_test:
      - {alertname: BurstwatchStalled, eval_time: 2m, exp_alerts: []}
      - alertname: BurstwatchStalled
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, agent: burst}
            exp_annotations: {summary: The burst agent has stalled partitions; its log and /readyz say why}

  - name: a silent board alerts until it has posts again
    interval: 1m
    input_series:
      - series: burstwatch_board_silent_timestamp_seconds{board="help"}
        values: _x120 0x10 stale
    alert_rule_test:
      - {alertname: BurstwatchBoardSilent, eval_time: 119m, exp_alerts: []}
      - alertname: BurstwatchBoardSilent
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: warning, board: help}
            exp_annotations: {summary: help has had no post for 2h 0m 0s}
      - {alertname: BurstwatchBoardSilent, eval_time: 135m, exp_alerts: []}
