name: linklens
description: Runs a C, C++ or Fortran build, and reports why a link or an import fails, and what links but is wrong
inputs:
  run:
    description: The build's commands, for bash
    required: true
  deny:
    description: Fail at a finding of this severity or worse (error or warning), or only with the build (none)
    default: error
  options:
    description: More options of `linklens run`, such as --recompile
    default: ""
  upload-sarif:
    description: Send the findings to code scanning, which needs the permission `security-events:write`
    default: "true"
  category:
    description: Tells this build's findings from those of others on the same commit
    default: linklens
outputs:
  sarif:
    description: The path of the SARIF report
    value: ${{ steps.build.outputs.sarif }}
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action" find'
    - if: steps.find.outputs.key
      id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/linklens
        key: ${{ steps.find.outputs.key }}
    - if: steps.find.outputs.key
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action" install'
    # Saved at once, since the build may well fail.
    - if: steps.find.outputs.key && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/linklens
        key: ${{ steps.find.outputs.key }}
    - id: build
      shell: bash
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_DENY: ${{ inputs.deny }}
        INPUT_OPTIONS: ${{ inputs.options }}
      run: '"$GITHUB_ACTION_PATH/packaging/action" build'
    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.build.outputs.sarif }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.build.outputs.sarif }}
        category: ${{ inputs.category }}
