global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: burstwatch
    # Without the page's token, the metrics name no boards or terms.
    authorization:
      credentials_file: /run/secrets/token
    # Every burstwatch container has this alias, and Docker answers with all their addresses.
    dns_sd_configs:
      - names: [burstwatch]
        type: A
        port: 6066
        refresh_interval: 10s
