global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# A service's name resolves to every one of its replicas.
scrape_configs:
  - job_name: duelrank-api
    dns_sd_configs:
      - { names: [api], type: A, port: 8000 }
  - job_name: duelrank-scheduler
    dns_sd_configs:
      - { names: [scheduler], type: A, port: 8000 }
  - job_name: duelrank-consumer
    dns_sd_configs:
      - { names: [consumer], type: A, port: 8000 }
