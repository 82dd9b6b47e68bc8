# For 'promtool test rules'. Each alert is quiet, then fires, then clears. The series are synthetic.
rule_files: [../../deploy/prometheus/rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="edgebench-relayed", host="a"}', values: 1x4 0x9 1x10}
      # Down one way and up the other is not down.
      - {series: 'up{job="edgebench-relayed", host="b"}', values: 0x30}
      - {series: 'up{job="edgebench-deployed", host="b"}', values: 1x30}
      - {series: 'edgebench_throttle_seconds_total{host="a", reason="thermal"}', values: 0x4 30+30x9 300x15}
      - {series: 'edgebench_throttle_seconds_total{host="b", reason="software_thermal"}', values: 0+60x30}
      - {series: 'edgebench_temperature_celsius{host="b", sensor="gpu"}', values: 45x30}
      - {series: 'edgebench_overcurrent_events_total{host="a", alarm="oc3"}', values: 7x9 8x20}
      - {series: 'edgebench_sensor_up{host="a", sensor="rails"}', values: 1x4 0x9 1x15}
      - {series: 'edgebench_sensor_up{host="a", sensor="nvml"}', values: 0x30}
      - {series: 'edgebench_benchmark_regressed{host="a", device="cpu", case="x", baseline="main"}', values: 0x4 1x9 0x15}
      - {series: 'edgebench_benchmark_last_success_timestamp_seconds{host="a"}', values: -172500x14 900x15}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 3m, exp_samples: []}
      - expr: count by (alertname, host) (ALERTS{alertstate="firing"})
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="EdgebenchHostDown", host="a"}', value: 1}
          - {labels: '{alertname="EdgebenchThermalThrottling", host="a"}', value: 1}
          - {labels: '{alertname="EdgebenchOverCurrent", host="a"}', value: 1}
          - {labels: '{alertname="EdgebenchSensorLost", host="a"}', value: 1}
          - {labels: '{alertname="EdgebenchRegression", host="a"}', value: 1}
          - {labels: '{alertname="EdgebenchStaleResults", host="a"}', value: 1}
      - {expr: ALERTS, eval_time: 22m, exp_samples: []}
