name: shaderstat
description: >-
  Compiles a repository's shaders with Mesa's compilers for several GPUs, judges the change, and posts a table of the
  shaders that changed. It needs a Debian container with Rust, and the repository's history.
inputs:
  paths:
    description: The shaders, or folders of them, quoted as for a shell
    default: .
  gpus:
    description: The GPUs, separated by commas
    default: navi31,dg2,a740,ga102,m1
  base:
    description: The side to compare against, such as a baseline's name. Without it, the commit that the change starts from.
    default: ""
  options:
    description: More options for `shaderstat compare`, quoted as for a shell, such as --budget Scratch=0
    default: ""
  token:
    description: A token that may comment on the pull request. Without it, the table is only in the job's summary.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - uses: actions/cache/restore@v4
      id: cache
      with:
        path: ${{ runner.temp }}/shaderstat
        key: shaderstat-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: shaderstat-${{ github.job }}-
    - name: Install shaderstat and the drivers
      shell: bash
      run: |
        export XDG_DATA_HOME=$RUNNER_TEMP/shaderstat/data
        "$GITHUB_ACTION_PATH/scripts/install.sh" drivers
        cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/shaderstat" \
          --target-dir "$RUNNER_TEMP/shaderstat/target"
    - name: Judge the change
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        GPUS: ${{ inputs.gpus }}
        BASE: ${{ inputs.base }}
        OPTIONS: ${{ inputs.options }}
        TARGET: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        export XDG_DATA_HOME=$RUNNER_TEMP/shaderstat/data SHADERSTAT_CACHE_DIR=$RUNNER_TEMP/shaderstat/cache
        git config --global --add safe.directory "$GITHUB_WORKSPACE"
        if [[ ! $BASE ]]; then
          # A new branch has no earlier commit, and a forced push may have dropped it.
          git cat-file -e "$TARGET^{commit}" 2>/dev/null || TARGET=origin/$DEFAULT_BRANCH
          start=$(git merge-base "$TARGET" HEAD)
          [[ $start != "$(git rev-parse HEAD)" ]] || start=HEAD~
          BASE=rev:$start
        fi
        # xargs splits at spaces and knows quotes, but runs nothing that it reads.
        xargs --no-run-if-empty printf '%s\0' <<<"$PATHS $OPTIONS" >"$RUNNER_TEMP/shaderstat.words"
        mapfile -d '' -t arguments <"$RUNNER_TEMP/shaderstat.words"
        "$RUNNER_TEMP/shaderstat/bin/shaderstat" compare --base "$BASE" --head worktree --gpu "$GPUS" \
          --gate --by-shader -o "$RUNNER_TEMP/shaderstat.md" "${arguments[@]}"
    - name: Post the table
      if: ${{ !cancelled() }}
      uses: actions/github-script@v7
      env:
        MAY_COMMENT: ${{ inputs.token != '' }}
      with:
        github-token: ${{ inputs.token || github.token }}
        script: |
          const fs = require("fs");
          const file = `${process.env.RUNNER_TEMP}/shaderstat.md`;
          if (!fs.existsSync(file)) return;
          const report = fs.readFileSync(file, "utf8");
          await core.summary.addRaw(report).write();
          if (!context.payload.pull_request || process.env.MAY_COMMENT !== "true") return;
          const mark = `<!-- shaderstat ${context.job} -->\n`;
          const isShort = report.length < 65000;
          const body = mark + (isShort ? report : `${report.split("\n")[0]}\n\nThe table is in the job's summary.`);
          const place = { ...context.repo, issue_number: context.issue.number };
          try {
            const comments = await github.paginate(github.rest.issues.listComments, place);
            const own = comments.find((comment) => comment.user.type === "Bot" && comment.body.startsWith(mark));
            if (own) await github.rest.issues.updateComment({ ...context.repo, comment_id: own.id, body });
            else await github.rest.issues.createComment({ ...place, body });
          } catch (error) {
            // The token of a request from a fork cannot comment.
            core.warning(`The table is only in the job's summary: ${error.message}`);
          }
    - if: ${{ !cancelled() }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/shaderstat
        key: ${{ steps.cache.outputs.cache-primary-key }}
