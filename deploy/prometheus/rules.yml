groups:
  - name: edgebench
    rules:
      - alert: EdgebenchHostDown
        expr: max by (host) (up{job=~"edgebench.*", host!=""}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} does not answer. 'edgebench hosts' says why."

      - alert: EdgebenchThermalThrottling
        # NVML's software thermal flag is also set on cool laptops, so it counts only with heat.
        expr: >-
          max by (host) (rate(edgebench_throttle_seconds_total{reason=~"thermal|hardware_thermal"}[2m])) > 0.1
          or max by (host) (rate(edgebench_throttle_seconds_total{reason="software_thermal"}[2m])) > 0.1
          and max by (host) (edgebench_temperature_celsius{sensor="gpu"}) >= 70
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Heat is holding down the clocks of {{ $labels.host }}. Check its fan and its airflow."

      - alert: EdgebenchOverCurrent
        expr: max by (host) (increase(edgebench_overcurrent_events_total[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} raised over-current alarms. Check its supply, or choose a lower power mode."

      - alert: EdgebenchSensorLost
        # A source that never answered, such as NVML on Orin, was not lost.
        expr: >-
          max by (host, sensor) (edgebench_sensor_up) == 0
          and max by (host, sensor) (max_over_time(edgebench_sensor_up[1d])) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The source {{ $labels.sensor }} on {{ $labels.host }} has stopped. 'edgebench-agent info' says why."

      - alert: EdgebenchRegression
        expr: max by (host, device, case, baseline) (edgebench_benchmark_regressed) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.case }} on {{ $labels.host }} is worse than the baseline {{ $labels.baseline }}."

      - alert: EdgebenchStaleResults
        expr: time() - max by (host) (edgebench_benchmark_last_success_timestamp_seconds) > 2 * 86400
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.host }} has had no new result for two days. Check the job that runs it."
