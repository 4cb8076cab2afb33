# For the workers of one namespace.
groups:
  - name: asound
    rules:
      - alert: AsoundNoWorker
        expr: absent(asound_shards > 0)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No scoring worker is being scraped. }
      - alert: AsoundShardUnscored
        expr: sum(asound_scoring) < max(asound_shards)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "A shard has no active worker, so its pairs raise no alerts." }
      - alert: AsoundWaiting
        expr: min by (dependency) (asound_dependency_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "A worker waits for {{ $labels.dependency }}; its log has the cause." }
      - alert: AsoundEventsLost
        expr: max(increase(asound_events_total{outcome="lost"}[1h])) > 0
        labels: { severity: critical }
        annotations: { summary: Messages expired from the events topic before they were read. }
      - alert: AsoundFallingBehind
        expr: max by (topic) (min_over_time(asound_lag[10m])) > 100 and max by (topic) (deriv(asound_lag[10m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "The backlog on the {{ $labels.topic }} topic keeps growing." }
      - alert: AsoundRejecting
        expr: >
          sum(rate(asound_events_total{outcome="rejected"}[10m])) / sum(rate(asound_events_total[10m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations: { summary: More than 1% of events are rejected; the rejects topic has the reasons. }
      - alert: AsoundSlowAlerts
        expr: histogram_quantile(0.99, sum by (le) (rate(asound_alert_latency_seconds_bucket[15m]))) > 60
        for: 15m
        labels: { severity: warning }
        annotations: { summary: Alerts reach their topic more than a minute after their events. }
      - alert: AsoundDrift
        expr: max by (column) (increase(asound_drifts_total[1h])) > 0
        labels: { severity: info }
        annotations: { summary: "The variety of {{ $labels.column }} ids has changed; check the producers." }
