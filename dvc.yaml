# `dvc repro` runs every stage for each profile under `enabled` in params.yaml.
# A stage's `deps` list the code that it imports; tests/pipeline checks that they do.
# The code of each method, the weights and the package versions reach a stage through `plan`.

metrics:
  - reports/quick/metrics.json
  - reports/standard/metrics.json

plots:
  - quick, mean success on unseen victims:
      template: bar_horizontal_sorted
      x: success
      y: {reports/quick/means.csv: attack}
  - standard, mean success on unseen victims:
      template: bar_horizontal_sorted
      x: success
      y: {reports/standard/means.csv: attack}
  - reports/quick/figures
  - reports/standard/figures

stages:
  # Chapter 1 stands first so that DVC runs it, and what it needs, first.
  chapter_1:
    matrix: &profiles
      profile: ${enabled}
    cmd: python -m transfer_lib.pipeline.chapter ${item.profile} 1-introduction
    deps:
      - notebooks/1-introduction.ipynb
      - artifacts/${item.profile}/plan/victims.json
      - reports/${item.profile}/figures/chapter_1
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/mi-from-inception
      - reports/${item.profile}/scores/mi-from-efficientnet
      - reports/${item.profile}/scores/mi-from-vit
      - reports/${item.profile}/scores/dim+tim+sim+ni
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_1.py
      - transfer_lib/figures/gallery.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/survey_map.py
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
    outs:
      - reports/${item.profile}/notebooks/1-introduction.ipynb: {cache: false}

  chapter_2:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline.chapter ${item.profile} 2-measuring-transfer
    deps:
      - notebooks/2-measuring-transfer.ipynb
      - artifacts/${item.profile}/plan/victims.json
      - reports/${item.profile}/figures/chapter_2
      - reports/${item.profile}/scores/noise
      - reports/${item.profile}/scores/fgsm
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/fia
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/mi-from-inception
      - reports/${item.profile}/scores/mi-from-efficientnet
      - reports/${item.profile}/scores/mi-from-vit
      - reports/${item.profile}/scores/dim+tim+sim+ni
      - reports/${item.profile}/scores/targeted-logit
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks/baselines/fgsm.py
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_1.py
      - transfer_lib/figures/chapter_2.py
      - transfer_lib/figures/definitions.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
    outs:
      - reports/${item.profile}/notebooks/2-measuring-transfer.ipynb: {cache: false}

  plan:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline.plan ${item.profile}
    always_changed: true
    params:
      - attacks
      - variants
      - profiles.${item.profile}
    outs:
      - artifacts/${item.profile}/plan: {cache: false}

  data:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline.data ${item.profile}
    deps:
      - artifacts/${item.profile}/plan/data.json
      - transfer_lib/core/errors.py
      - transfer_lib/core/files.py
      - transfer_lib/core/pixels.py
      - transfer_lib/core/progress.py
      - transfer_lib/core/provenance.py
      - transfer_lib/data
      - transfer_lib/pipeline/data.py
      - transfer_lib/pipeline/layout.py
    outs:
      - artifacts/${item.profile}/clean

  baseline:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline.baseline ${item.profile}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/control.json
      - artifacts/${item.profile}/plan/victims.json
      - transfer_lib/core
      - transfer_lib/data/decoding.py
      - transfer_lib/data/imageset.py
      - transfer_lib/data/storage.py
      - transfer_lib/engine/constraints.py
      - transfer_lib/engine/randomness.py
      - transfer_lib/evaluation/examples.py
      - transfer_lib/evaluation/victims.py
      - transfer_lib/models
      - transfer_lib/pipeline/baseline.py
      - transfer_lib/pipeline/layout.py
    outs:
      - artifacts/${item.profile}/baseline.safetensors

  attack:
    matrix: &attacks
      profile: ${enabled}
      attack: ${attacks}
    cmd: python -m transfer_lib.pipeline.attack ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/attacks/${item.attack}.json
      - transfer_lib/core
      - transfer_lib/data/decoding.py
      - transfer_lib/data/imageset.py
      - transfer_lib/data/storage.py
      - transfer_lib/engine
      - transfer_lib/models
      - transfer_lib/pipeline/attack.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/registry.py
    outs:
      - artifacts/${item.profile}/adversarial/${item.attack}

  score:
    matrix: *attacks
    cmd: python -m transfer_lib.pipeline.score ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/adversarial/${item.attack}
      - artifacts/${item.profile}/baseline.safetensors
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/victims.json
      - transfer_lib/core
      - transfer_lib/data/decoding.py
      - transfer_lib/data/imageset.py
      - transfer_lib/data/storage.py
      - transfer_lib/engine/constraints.py
      - transfer_lib/engine/randomness.py
      - transfer_lib/evaluation/examples.py
      - transfer_lib/evaluation/metrics.py
      - transfer_lib/evaluation/results.py
      - transfer_lib/evaluation/score_files.py
      - transfer_lib/evaluation/scoring.py
      - transfer_lib/evaluation/statistics.py
      - transfer_lib/evaluation/victims.py
      - transfer_lib/models
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/score.py
    outs:
      - reports/${item.profile}/scores/${item.attack}: {cache: false}

  figures_1:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline.figures ${item.profile} chapter_1
    deps:
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/mi-from-inception
      - reports/${item.profile}/scores/mi-from-efficientnet
      - reports/${item.profile}/scores/mi-from-vit
      - reports/${item.profile}/scores/dim+tim+sim+ni
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_1.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_1: {cache: false}

  figures_2:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline.figures ${item.profile} chapter_2
    deps:
      - reports/${item.profile}/scores/noise
      - reports/${item.profile}/scores/fgsm
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/fia
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/mi-from-inception
      - reports/${item.profile}/scores/mi-from-efficientnet
      - reports/${item.profile}/scores/mi-from-vit
      - reports/${item.profile}/scores/dim+tim+sim+ni
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_1.py
      - transfer_lib/figures/chapter_2.py
      - transfer_lib/figures/definitions.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_2: {cache: false}

  summary:
    matrix: *profiles
    cmd:
      - python -m transfer_lib.pipeline.summary ${item.profile}
      - python -m transfer_lib.pipeline.figures ${item.profile} overview
    params:
      - attacks
    deps:
      - reports/${item.profile}/scores
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/overview.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/pipeline/summary.py
    outs:
      - reports/${item.profile}/metrics.json: {cache: false}
      - reports/${item.profile}/means.csv: {cache: false}
      - reports/${item.profile}/table.csv: {cache: false}
      - reports/${item.profile}/figures/overview: {cache: false}
