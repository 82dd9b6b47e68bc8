# Both use the host's network, so that Prometheus reaches the relay on loopback. Both listen on loopback only.
name: edgebench
services:
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: host
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=127.0.0.1:19402
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
  grafana:
    image: grafana/grafana:12.4.3
    network_mode: host
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana's admin}
      GF_PATHS_CONFIG: /etc/grafana/provisioning/grafana.ini
      EDGEBENCH_DASHBOARDS: /etc/grafana/edgebench
    volumes:
      - ./grafana:/etc/grafana/provisioning:ro
      - ../dashboards/json:/etc/grafana/edgebench:ro
      - grafana:/var/lib/grafana
volumes:
  prometheus:
  grafana:
