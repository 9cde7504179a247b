- id: payloadlint
  name: payloadlint
  description: Find stale state in the prompts that cron jobs and loops send to AI agents
  entry: payloadlint check
  language: python
  # payloadlint uses every core by itself.
  require_serial: true
  files: >-
    (?x)(^|/)(
      ([^/]+\.)?payload\.md
      | payloads/(.+/)?(?!(?i:readme)\.md$)[^/]+\.md
      | \.claude/(loop\.md|scheduled_tasks\.json|ralph-loop\.local\.md)
      | scheduled-tasks/[^/]+/SKILL\.md
      | HEARTBEAT\.md
      | \.(openclaw|hermes)/cron/jobs\.json
      | automations/[^/]+/automation\.toml
      | \.slicc/crontab
    )$
