apiVersion: 1
providers:
  - name: burstwatch
    type: file
    options:
      path: /etc/grafana/dashboards
