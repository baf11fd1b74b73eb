# Sample alert rules. List this file under rule_files, and scrape /metrics in a job named spectrumd.
groups:
  - name: spectrumd
    rules:
      - alert: SpectrumdDown
        expr: up{job="spectrumd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      # Not by state: a receiver that is being reopened keeps changing it.
      - alert: SpectrumdReceiverNotRunning
        expr: spectrumd_receiver_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.receiver }} on {{ $labels.instance }} gets no samples"

      - alert: SpectrumdLosingSamples
        expr: rate(spectrumd_samples_dropped_total[5m]) > 0.0001 * spectrumd_sample_rate_hertz
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.receiver }} on {{ $labels.instance }} keeps losing samples"

      - alert: SpectrumdClipping
        expr: rate(spectrumd_frames_clipped_total[5m]) > 0.1 * rate(spectrumd_frames_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.receiver }} on {{ $labels.instance }} is overloaded: lower its gain"

      - alert: SpectrumdBandPowerRose
        expr: spectrumd_band_power_dbfs > quantile_over_time(0.5, spectrumd_band_power_dbfs[1d]) + 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.band }} at {{ $labels.instance }} is 10 dB over its daily median"

      - alert: SpectrumdBandNotMeasured
        expr: max by (instance, band) (spectrumd_band_measured) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No receiver at {{ $labels.instance }} sees all of {{ $labels.band }}"

      - alert: SpectrumdHistoryStopped
        expr: spectrumd_history_stopped == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.receiver }} on {{ $labels.instance }} cannot write its history"

      - alert: SpectrumdHistoryLosingRows
        expr: rate(spectrumd_history_rows_dropped_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.receiver }} on {{ $labels.instance }} keeps losing rows of history"

      - alert: SpectrumdEventsNotStored
        expr: spectrumd_event_store_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.receiver }} on {{ $labels.instance }} cannot store its events"

      - alert: SpectrumdDetectorSkipping
        expr: rate(spectrumd_detector_samples_skipped_total[5m]) > 0.001 * spectrumd_sample_rate_hertz
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The detector of {{ $labels.receiver }} on {{ $labels.instance }} fails or lags"

      - alert: SpectrumdCapturesMissed
        expr: rate(spectrumd_captures_missed_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.receiver }} on {{ $labels.instance }} keeps missing captures"

      - alert: SpectrumdMqttAway
        expr: spectrumd_mqtt_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its MQTT broker"
