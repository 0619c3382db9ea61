name: Boundline re-run
description: Run a pull request's Boundline check again after a reviewer has answered. It runs none of its code.

inputs:
  workflow:
    description: The file name of the workflow that has the check, such as boundline.yml.
    required: true
  token:
    description: It needs write access to actions, and read access to pull requests.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: rerun
      shell: bash
      run: python3 -I "$GITHUB_ACTION_PATH/../check" rerun
      env:
        ACTION_WORKFLOW: ${{ inputs.workflow }}
        ACTION_TOKEN: ${{ inputs.token }}
