global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: burstwatch
    # Every burstwatch container has this alias, and Docker answers with all their addresses.
    dns_sd_configs:
      - names: [burstwatch]
        type: A
        port: 6066
        refresh_interval: 10s
