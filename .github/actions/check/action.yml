name: Boundline check
description: Run Boundline's guardians on a pull request, and let a reviewer accept a risk with a comment.

inputs:
  packages:
    description: Policy and guardian packages to install beside Boundline, as the lines of a requirements file.
    default: ""
  policy:
    description: The names of policies that apply whatever the repository says, separated by spaces or commas.
    default: ""
  require:
    description: The least proof to accept, which is checked, proven or pinned.
    default: ""
  working-directory:
    description: The project's folder in the repository.
    default: "."
  python-version:
    description: The Python that Boundline itself runs on. The project's stays first on the PATH.
    default: "3.13"
  token:
    description: Reads the pull request's comments and reviews, and who has write access.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: That of `boundline check`.
    value: ${{ steps.check.outputs.exit-code }}
  json:
    description: The path of the result as JSON.
    value: ${{ steps.check.outputs.json }}
  markdown:
    description: The path of the whole summary.
    value: ${{ steps.check.outputs.markdown }}
  sarif:
    description: The path of the findings as SARIF.
    value: ${{ steps.check.outputs.sarif }}

# Every value reaches a step through its environment. With -I, Python imports nothing from the checkout.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - id: install
      shell: bash
      run: '"$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH" install'
      env:
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
        ACTION_PACKAGES: ${{ inputs.packages }}
    - id: answers
      shell: bash
      run: '"$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH" answers'
      env:
        ACTION_PYTHON: ${{ steps.install.outputs.python }}
        ACTION_TOKEN: ${{ inputs.token }}
    - id: check # this one runs the pull request's code, so it gets no token
      shell: bash
      run: '"$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH" check'
      env:
        ACTION_PYTHON: ${{ steps.install.outputs.python }}
        ACTION_ANSWERS: ${{ steps.answers.outputs.file }}
        ACTION_POLICY: ${{ inputs.policy }}
        ACTION_REQUIRE: ${{ inputs.require }}
        ACTION_FOLDER: ${{ inputs.working-directory }}
