# Prometheus rules for Gantry. List this file under rule_files.
# "critical" means that jobs are at a standstill or at risk. 'gantry status' gives the details of most.
groups:
  - name: gantry
    rules:
      - alert: GantryGone
        expr: group by (engine) (last_over_time(gantry_ready[1d])) unless group by (engine) (gantry_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.engine }} answers a scrape.
          description: Start it, or check the scrape's token. Jobs wait at the broker.

      - alert: GantryNotReady
        expr: gantry_alarms{kind="not_ready"} > 0
        for: 20m # A stop may drain for 15 minutes by default.
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.engine }} starts no jobs."
          description: Unless it is being stopped, restart it.

      - alert: GantryLedgerUnwritable
        expr: gantry_ledger_unwritable == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.engine }} cannot use its ledger, so it fetches and starts nothing."
          description: Free space on the data folder's disk, or mend its permissions. No job is lost.

      - alert: GantryBrokerAway
        expr: gantry_alarms{kind="broker_away"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.engine }} cannot fetch from the broker."
          description: Check that RocketMQ and its proxy are up, and run 'gantry check'.

      - alert: GantryBreakerOpen
        expr: gantry_breaker_open == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The worker of {{ $labels.engine }}{{ with $labels.target }} at {{ . }}{{ end }} is unwell.
          description: Mend or restart it. Jobs spend no attempts meanwhile.

      - alert: GantryJobStuck
        expr: gantry_slots{state="stuck"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A job of {{ $labels.engine }} was told to stop, and still holds its slot.
          description: Restart the engine, and make the handler return when its context ends.

      - alert: GantrySlotClosed
        expr: gantry_slots{state="unknown"} > 0
        for: 20m # The cool-down is 15 minutes by default.
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.engine }} keeps a slot closed, since the worker may still be computing."
          description: If the worker is idle, run 'gantry release'.

      - alert: GantryNearRetention
        expr: gantry_alarms{kind="near_retention"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The broker will soon delete messages that {{ $labels.engine }} has not received.
          description: Raise RocketMQ's fileReservedTime, or free disk space so that they can be copied to the ledger.

      - alert: GantryWorkerMisconfigured
        expr: increase(gantry_engine_events_total{event="worker_misconfigured"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The worker refuses the calls of {{ $labels.engine }}.
          description: Check its URL and key with 'gantry check'.

      - alert: GantryNoWorker
        expr: gantry_alarms{kind="no_worker"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No worker comes for the jobs of {{ $labels.engine }}.
          description: Start a worker that takes them at /v1/leases.

      - alert: GantryBacklogGrowing
        expr: gantry_alarms{kind="backlog_growing"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.engine }} gets jobs faster than they are done."
          description: Add slots or targets if the worker can take them, or send less.

      - alert: GantryOnlyCopy
        expr: gantry_lane_only_copy_jobs > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The ledger has the only copy of {{ $value }} jobs in lane {{ $labels.lane }} of {{ $labels.engine }}.
          description: They are near or past the broker's retention, so keep the data folder.

      - alert: GantryDeadLetters
        expr: increase(gantry_jobs_ended_total{state="dead"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs have failed for good in lane {{ $labels.lane }} of {{ $labels.engine }}.
          description: See 'gantry jobs --state dead', and run 'gantry retry' once the cause is mended.

      - alert: GantryJobsExpired
        expr: increase(gantry_jobs_ended_total{state="expired"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs have expired before they could start in lane {{ $labels.lane }} of {{ $labels.engine }}.
          description: Add slots, or raise the lane's expire_after.

      - alert: GantryDeliveryFailing
        expr: increase(gantry_job_events_total{event="undelivered"}[5m]) > 0 and ignoring (event, state) gantry_lane_jobs{state="delivering"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Results of lane {{ $labels.lane }} of {{ $labels.engine }} cannot be delivered.
          description: Mend what worker.deliver names. The engine keeps the results, and keeps trying.

      - alert: GantryBrokerCallsFailing
        expr: rate(gantry_broker_call_errors_total[5m]) / rate(gantry_broker_calls_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the {{ $labels.call }} calls of {{ $labels.engine }} to the broker fail.
          description: The engine's log gives the broker's reason.

      - alert: GantryBacklogUnmeasured
        expr: gantry_alarms{kind="backlog_unmeasured"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.engine }} has no fresh figure for its backlog, so the alerts on that are blind."
          description: Check broker.nameservers. Jobs go on.

      - alert: GantryOrphanedJobs
        expr: gantry_alarms{kind="orphaned_jobs"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A lane has left the settings of {{ $labels.engine }} with unfinished jobs.
          description: Put it back; 'gantry status' gives its topic and group.

      - alert: GantryLanePaused
        expr: gantry_lane_paused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Lane {{ $labels.lane }} of {{ $labels.engine }} has been paused for an hour.
          description: Run 'gantry resume {{ $labels.lane }}' to go on.

      - alert: GantryActorRestarted
        expr: increase(gantry_actor_restarts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The actor {{ $labels.actor }} of {{ $labels.engine }} has panicked and restarted.
          description: No job is lost. It is a bug in Gantry; report it with the stack from the log.
