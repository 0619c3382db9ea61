- id: boundline
  name: boundline check
  description: Run Boundline's guardians on what is being committed.
  # Installing pre-commit already lets a repository name commands.
  entry: boundline check --tracked --trust
  # Your own installation: it has your team's guardians, and leaves your tests their own Python.
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2"
