- id: payloadlint
  name: payloadlint
  description: Find stale state in the prompts that cron jobs and loops send to AI agents
  # It is passed every changed file, and keeps those that `payloadlint check .` would find.
  entry: payloadlint check --pre-commit
  language: python
  # payloadlint uses every core by itself.
  require_serial: true
  # Otherwise pre-commit hides the warnings of a run that passes.
  verbose: true
