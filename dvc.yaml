# check -> download -> prepare -> train, sweep -> select -> publish -> report -> finish
# Edit params.yaml, not this file: each dataset, job and sweep there becomes a stage here.
# A stage's fingerprint covers all its parameters. `params:` lists each only once, for
# `dvc params diff`, because DVC rewrites all of dvc.lock after every stage.
vars:
  - format_version: 2 # `scratchlab upgrade` brings an older study to the current format

stages:
  check:
    desc: Validate params.yaml, and write the fingerprints that later stages depend on.
    cmd: python -m stages.check
    always_changed: true
    deps:
      - data/own
    outs:
      - build/fingerprints

  download:
    desc: Fetch the public datasets that params.yaml names.
    cmd: python -m stages.download
    deps:
      - stages/download.py
      - build/fingerprints/download.json
    outs:
      - data/raw:
          persist: true # a retry keeps the files that did arrive

  prepare:
    foreach: ${datasets}
    do:
      desc: Decode and split one dataset.
      cmd: python -m stages.prepare ${key}
      deps:
        - stages/prepare.py
        - build/fingerprints/prepare/${key}.json
        - data/raw
      params:
        - seed
        - datasets.${key}
      outs:
        - data/prepared/${key}

  train:
    foreach: ${jobs}
    do:
      desc: Featurise, then fit and score each model of one job beside its twin.
      cmd: python -m stages.train ${key}
      deps:
        - stages/train.py
        - build/fingerprints/train/${key}.json
        - data/prepared/${item.dataset}
      params:
        - jobs.${key}
      outs:
        - results/jobs/${key}

  sweep:
    foreach: ${sweeps}
    do:
      desc: Cross-validate one search space on the training rows, and test its best point.
      cmd: python -m stages.sweep ${key}
      deps:
        - stages/sweep.py
        - build/fingerprints/sweep/${key}.json
        - data/prepared/${item.dataset}
      params:
        - sweeps.${key}
      outs:
        - results/sweeps/${key}

  examples:
    desc: Compute the textbooks' worked examples.
    cmd: python -m stages.examples
    deps:
      - stages/examples.py
      - build/fingerprints/examples.json
    outs:
      - results/examples.json

  select:
    desc: Select and calibrate one model for each dataset, and estimate its score on new rows.
    cmd: python -m stages.select
    deps:
      - stages/select.py
      - build/fingerprints/select.json
      - results
    outs:
      - build/selected:
          persist: true # a dataset whose candidates are unchanged keeps its selection

  publish:
    desc: Log to MLflow each result that has no run yet.
    cmd: python -m stages.publish
    always_changed: true # DVC cannot see what the MLflow store holds
    deps:
      - results
      - build/selected
    outs:
      - build/runs.json

  report:
    desc: Render the comparison.
    cmd: python -m stages.report
    deps:
      - stages/report.py
      - build/fingerprints/report.json
      - build/runs.json
      - build/selected
      - results
    outs:
      - reports/report.html # not for git, because it shows cell values
      - reports/report.md:
          cache: false
      - reports/selected_models.json:
          cache: false
      - reports/figures:
          cache: false
      - reports/plots:
          cache: false
    metrics:
      - reports/metrics.json:
          cache: false

  finish:
    desc: Log the report to MLflow, and fail if a model, a selection or the publishing did.
    cmd: python -m stages.finish
    always_changed: true
    deps:
      - reports/report.html

plots:
  - reports/plots/accuracy.csv:
      template: reports/plots/points.vl.json
      x: score
      y: model
      title: Score of each model
  - reports/plots/confusion.csv:
      template: reports/plots/confusion.vl.json
      x: predicted
      y: actual
      title: Confusions of each dataset's selected model
  - reports/plots/sweeps.csv:
      template: reports/plots/points.vl.json
      x: score
      y: point
      title: Cross-validated score of each sweep
