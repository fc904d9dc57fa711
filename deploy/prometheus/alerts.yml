# These expect the jobs duelrank-api, duelrank-scheduler and duelrank-consumer.
groups:
  - name: duelrank
    rules:
      - alert: DuelrankProcessDown
        expr: up{job=~"duelrank-.+"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer. Read its log."

      # A process that is gone may leave discovery, and then has no `up` to be 0.
      - alert: DuelrankRoleMissing
        expr: |
          absent_over_time(process_start_time_seconds{job="duelrank-api"}[2m])
          or absent_over_time(process_start_time_seconds{job="duelrank-scheduler"}[2m])
          or absent_over_time(process_start_time_seconds{job="duelrank-consumer"}[2m])
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.job }} is running. Start one."

      # `unless` also catches a board that no scheduler holds, which has no timestamp at all.
      - alert: DuelrankRankingStale
        expr: |
          sum by (board) (rate(duelrank_events_accepted_total[2m])) > 0
          unless time() - max by (board) (duelrank_last_publish_timestamp_seconds) < 120
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.board }} gets events but no new ranking. Read the schedulers' logs."

      - alert: DuelrankRankingSlow
        expr: |
          histogram_quantile(
            0.99, sum by (board, le) (rate(duelrank_event_to_board_seconds_bucket[5m]))
          ) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Events take over 5 s to show on {{ $labels.board }}. Add CPU or drop views."

      - alert: DuelrankFitFailing
        expr: min by (board, view) (duelrank_fit_converged) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.board }}/{{ $labels.view }} has no converged fit. Its page says why."

      # A large lag that shrinks is a backlog on its way out.
      - alert: DuelrankConsumersBehind
        expr: |
          sum by (board) (duelrank_consumer_lag_messages) > 10000
          and sum by (board) (deriv(duelrank_consumer_lag_messages[5m])) >= 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.board }} is not catching up with Kafka. Check Redis, or add consumers."

      - alert: DuelrankEventsRejected
        expr: |
          sum by (board, source) (rate(duelrank_events_rejected_total[5m]))
          > 0.05 * sum by (board, source) (rate(duelrank_events_accepted_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.board }} rejects events from {{ $labels.source }}. Read its dead letters."

      # A log is full at 256 MiB more than twice its snapshot. Compaction makes it shrink.
      - alert: DuelrankLogNotCompacted
        expr: |
          max by (board) (duelrank_log_bytes > 128 * 2^20 and resets(duelrank_log_bytes[15m]) == 0)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The log of {{ $labels.board }} only grows. Read the schedulers' logs."
