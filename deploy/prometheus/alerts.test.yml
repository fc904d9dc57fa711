# promtool test rules deploy/prometheus/alerts.test.yml
# Each case has series that must fire and near misses that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a process that is down, but not one that restarted or is not ours
    interval: 1m
    input_series:
      - { series: 'up{job="duelrank-api", instance="down"}', values: 1 0x5 }
      - { series: 'up{job="duelrank-api", instance="restarted"}', values: 1 1 1 1 0 1 }
      - { series: 'up{job="other", instance="down"}', values: 0x5 }
    alert_rule_test:
      - alertname: DuelrankProcessDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, job: duelrank-api, instance: down }
            exp_annotations: { summary: duelrank-api at down does not answer. Read its log. }

  - name: a role whose last replica is gone, but not one that keeps another
    interval: 1m
    input_series:
      - { series: 'process_start_time_seconds{job="duelrank-api"}', values: 1x10 }
      - { series: 'process_start_time_seconds{job="duelrank-scheduler"}', values: 1x2 }
      - { series: 'process_start_time_seconds{job="duelrank-consumer", instance="1"}', values: 1x2 }
      - { series: 'process_start_time_seconds{job="duelrank-consumer", instance="2"}', values: 1x10 }
    alert_rule_test:
      - alertname: DuelrankRoleMissing
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, job: duelrank-scheduler }
            exp_annotations: { summary: No duelrank-scheduler is running. Start one. }

  - name: a stuck or unleased board, but not an idle or healthy one
    interval: 1m
    input_series:
      - { series: 'duelrank_events_accepted_total{board="stuck"}', values: 0+60x10 }
      - { series: 'duelrank_last_publish_timestamp_seconds{board="stuck"}', values: 0x10 }
      - { series: 'duelrank_events_accepted_total{board="unleased"}', values: 0+60x10 }
      - { series: 'duelrank_events_accepted_total{board="idle"}', values: 7x10 }
      - { series: 'duelrank_last_publish_timestamp_seconds{board="idle"}', values: 0x10 }
      - { series: 'duelrank_events_accepted_total{board="healthy"}', values: 0+60x10 }
      - { series: 'duelrank_last_publish_timestamp_seconds{board="healthy"}', values: 0+60x10 }
    alert_rule_test:
      - alertname: DuelrankRankingStale
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, board: stuck }
            exp_annotations:
              summary: stuck gets events but no new ranking. Read the schedulers' logs.
          - exp_labels: { severity: critical, board: unleased }
            exp_annotations:
              summary: unleased gets events but no new ranking. Read the schedulers' logs.

  - name: a tenth of events late, but not a thousandth
    interval: 1m
    input_series:
      - { series: 'duelrank_event_to_board_seconds_bucket{board="slow", le="5"}', values: 0+900x20 }
      - { series: 'duelrank_event_to_board_seconds_bucket{board="slow", le="10"}', values: 0+1000x20 }
      - { series: 'duelrank_event_to_board_seconds_bucket{board="slow", le="+Inf"}', values: 0+1000x20 }
      - { series: 'duelrank_event_to_board_seconds_bucket{board="fine", le="5"}', values: 0+999x20 }
      - { series: 'duelrank_event_to_board_seconds_bucket{board="fine", le="10"}', values: 0+1000x20 }
      - { series: 'duelrank_event_to_board_seconds_bucket{board="fine", le="+Inf"}', values: 0+1000x20 }
    alert_rule_test:
      - alertname: DuelrankRankingSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, board: slow }
            exp_annotations: { summary: Events take over 5 s to show on slow. Add CPU or drop views. }

  - name: a fit that keeps failing, but not one that failed once
    interval: 1m
    input_series:
      - { series: 'duelrank_fit_converged{board="main", view="raw"}', values: 0x10 }
      - { series: 'duelrank_fit_converged{board="main", view="default"}', values: 1x6 0 0 1 }
    alert_rule_test:
      - alertname: DuelrankFitFailing
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, board: main, view: raw }
            exp_annotations: { summary: main/raw has no converged fit. Its page says why. }

  - name: a lag that grows over two consumers, but not one that drains or is small
    interval: 1m
    input_series:
      - { series: 'duelrank_consumer_lag_messages{board="behind", instance="1"}', values: 6000+10x20 }
      - { series: 'duelrank_consumer_lag_messages{board="behind", instance="2"}', values: 6000+10x20 }
      - { series: 'duelrank_consumer_lag_messages{board="draining"}', values: 900000-1000x20 }
      - { series: 'duelrank_consumer_lag_messages{board="small"}', values: 0+10x20 }
    alert_rule_test:
      - alertname: DuelrankConsumersBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, board: behind }
            exp_annotations:
              summary: behind is not catching up with Kafka. Check Redis, or add consumers.

  - name: a source whose events are all bad, but not one with a few
    interval: 1m
    input_series:
      - { series: 'duelrank_events_accepted_total{board="main", source="kafka"}', values: 0x20 }
      - { series: 'duelrank_events_rejected_total{board="main", source="kafka"}', values: 0+50x20 }
      - { series: 'duelrank_events_accepted_total{board="main", source="http"}', values: 0+100x20 }
      - { series: 'duelrank_events_rejected_total{board="main", source="http"}', values: 0+1x20 }
    alert_rule_test:
      - alertname: DuelrankEventsRejected
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, board: main, source: kafka }
            exp_annotations: { summary: main rejects events from kafka. Read its dead letters. }

  - name: a large log that only grows, but not one that is compacted or small
    interval: 1m
    input_series:
      - { series: 'duelrank_log_bytes{board="growing"}', values: 200000000+1000x30 }
      - { series: 'duelrank_log_bytes{board="compacted"}', values: 300000000x10 200000000+1000x20 }
      - { series: 'duelrank_log_bytes{board="small"}', values: 0+1000x30 }
    alert_rule_test:
      - alertname: DuelrankLogNotCompacted
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, board: growing }
            exp_annotations: { summary: The log of growing only grows. Read the schedulers' logs. }
