# Example Prometheus rules. Each cause has an entry in runbook.md.
# Every API process reports the same figures, hence `max`.
groups:
  - name: likewise
    rules:
      - alert: LikewiseRollbackFailed
        expr: max(likewise_stalled{cause="rollback_failed"}) > 0
        labels: { severity: page }
        annotations:
          summary: A rollback is not confirmed, so the new code may still have traffic.
          command: likewise stalled --cause rollback_failed

      # With no API or no database, no observation is weighed and no other rule here can fire.
      - alert: LikewiseDown
        expr: absent(likewise_workers)
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Likewise's metrics cannot be read. Check the API, Postgres and the scrape token.

      # Only workers run the hooks that watch a canary and take it back.
      - alert: LikewiseNoWorker
        expr: max by (cause) (likewise_stalled{cause=~"no_worker|lost_lease"}) > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Work is waiting, and no worker takes it ({{ $labels.cause }}).
          command: likewise worker

      - alert: LikewiseNeedsRepair
        expr: max by (cause) (likewise_stalled{cause=~"crash_loop|unknown_graph_version|internal_error|provider_refused|replay_missing|harness_fault"}) > 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} threads are stalled by {{ $labels.cause }}."
          command: likewise stalled --cause {{ $labels.cause }}

      - alert: LikewiseFaultDoesNotPass
        expr: max by (cause) (likewise_stalled_oldest_seconds{cause=~"provider_outage|disk_fault|git_fault|hook_fault"}) > 900
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.cause }} has lasted {{ $value | humanizeDuration }}."
          command: likewise stalled --cause {{ $labels.cause }}

      - alert: LikewiseWaitsForPeople
        expr: max by (cause) (likewise_stalled_oldest_seconds{cause=~"review|escalated|budget|canary_no_data|run_paused|frozen|flag_in_use|deploy_refused"}) > 2 * 86400
        labels: { severity: ticket }
        annotations:
          summary: The oldest wait for {{ $labels.cause }} is {{ $value | humanizeDuration }}.
          command: likewise stalled --cause {{ $labels.cause }}

      - alert: LikewiseWorkersBehind
        expr: max(likewise_queue_delay_seconds) > 1800 and max(likewise_workers) > 0
        labels: { severity: ticket }
        annotations:
          summary: A thread has waited {{ $value | humanizeDuration }} for a free slot. Add workers.

      - alert: LikewiseNotificationsStuck
        expr: max(likewise_notification_delay_seconds) > 900
        labels: { severity: ticket }
        annotations:
          summary: Notifications do not arrive. The workers' log names the address.
