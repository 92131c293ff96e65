# Prometheus alert rules for agents that are scraped as job "stalldx".
groups:
  - name: stalldx-faults
    rules:
      # Averaged, so that one clear scrape in a long fault does not end the alert.
      - alert: StalldxFault
        expr: avg_over_time((stalldx_fault_severity >= bool 2)[1m:5s]) > 0.5
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.fault }} is slowing {{ $labels.instance }}"
          description: "For the evidence and the culprits, run 'stalldx incident list' on the host."

      - alert: StalldxSevereFault
        expr: avg_over_time((stalldx_fault_severity >= bool 3)[1m:5s]) > 0.5
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.fault }} has been severe on {{ $labels.instance }} for 5 minutes"
          description: "For the evidence and the culprits, run 'stalldx incident list' on the host."

      # An event lasts for one sample, which a scrape seldom meets.
      - alert: StalldxEvent
        expr: increase(stalldx_fault_events_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.fault }} has happened on {{ $labels.instance }}"
          description: "For the evidence and the culprits, run 'stalldx incident list' on the host."

  - name: stalldx-agent
    rules:
      - alert: StalldxAgentDown
        expr: up{job="stalldx"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} does not answer"
          description: "No fault on that host raises an alert until it does."

      - alert: StalldxNotSampling
        expr: increase(stalldx_samples_total[5m]) == 0 and stalldx_interval_seconds <= 120
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} answers but takes no samples"
          description: "Its verdicts are stale. See 'stalldx status'."

      - alert: StalldxMissingSamples
        expr: rate(stalldx_samples_missed_total[10m]) * stalldx_interval_seconds > 0.05
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "The agent on {{ $labels.instance }} misses more than 5% of its samples"
          description: "Check that it may lock its memory and raise its priority."

      - alert: StalldxCollectorDown
        expr: stalldx_collector_up == 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "The {{ $labels.collector }} collector is down on {{ $labels.instance }}"
          description: "Its faults are not assessed. 'stalldx status' gives the reason."

      - alert: StalldxHistoryNotWritten
        expr: stalldx_history_writable == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} cannot write its history"
          description: "Diagnosis goes on. Check the disk that holds the state directory."
