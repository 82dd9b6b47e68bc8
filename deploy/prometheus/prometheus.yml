# The dashboards and the rules look for jobs whose names start with edgebench, and for the label host.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  # Hosts through 'edgebench serve'.
  - job_name: edgebench-relayed
    http_sd_configs:
      - url: http://127.0.0.1:19401/targets
        refresh_interval: 15s

  # The store's latest results, and their ratio to the baseline.
  - job_name: edgebench-store
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:19401"]

  # Deployed exporters: edgebench targets -i inventory.yaml -o targets/lab.json
  - job_name: edgebench-deployed
    # authorization: {credentials_file: token}
    # tls_config: {ca_file: certificate.pem}
    file_sd_configs:
      - files: [targets/*.json]
