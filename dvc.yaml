# `dvc repro` runs every stage for each profile under `enabled` in params.yaml.
# A stage's `deps` cover the code that it imports; tests/pipeline checks that they do.
# DVC rewrites a whole lock file after every stage. To keep those short, the stages that run for each
# attack are in stages/, and get the hashes of their code from plan/code/<stage>.json.
# The code of each method, the weights and the package versions also come through `plan`.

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
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 1-introduction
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
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 2-measuring-transfer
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
      - transfer_lib/attacks/baselines/ifgsm.py
      - transfer_lib/attacks/baselines/noise.py
      - transfer_lib/attacks/components/_features.py
      - transfer_lib/attacks/components/fia.py
      - transfer_lib/attacks/optimisers/mi.py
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
    cmd: python -m transfer_lib.pipeline plan ${item.profile}
    always_changed: true
    params:
      - attacks
      - trained_attacks
      - generators
      - curves
      - experiments
      - studies
      - variants
      - profiles.${item.profile}
    outs:
      - artifacts/${item.profile}/plan: {cache: false}

  data:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline data ${item.profile}
    deps:
      - artifacts/${item.profile}/plan/data.json
      - transfer_lib/core/errors.py
      - transfer_lib/core/files.py
      - transfer_lib/core/formulas.py
      - transfer_lib/core/pixels.py
      - transfer_lib/core/progress.py
      - transfer_lib/core/provenance.py
      - transfer_lib/data
      - transfer_lib/pipeline/data.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/photos.py
    outs:
      - artifacts/${item.profile}/clean

  baseline:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline baseline ${item.profile}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/code/baseline.json
      - artifacts/${item.profile}/plan/control.json
      - artifacts/${item.profile}/plan/victims.json
    outs:
      - artifacts/${item.profile}/answers

  curve:
    matrix:
      profile: ${enabled}
      attack: ${curves}
    cmd: python -m transfer_lib.pipeline curve ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/answers
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/code/curve.json
      - artifacts/${item.profile}/plan/curves/${item.attack}.json
      - artifacts/${item.profile}/plan/victims.json
    outs:
      - reports/${item.profile}/curves/${item.attack}: {cache: false}

  experiment:
    matrix:
      profile: ${enabled}
      name: ${experiments}
    cmd: python -m transfer_lib.pipeline experiment ${item.profile} ${item.name}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/code/experiment.json
      - artifacts/${item.profile}/plan/experiments/${item.name}.json
    outs:
      - reports/${item.profile}/experiments/${item.name}: {cache: false}

  study:
    matrix:
      profile: ${enabled}
      name: ${studies}
    cmd: python -m transfer_lib.pipeline study ${item.profile} ${item.name}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/code/study.json
      - artifacts/${item.profile}/plan/studies/${item.name}.json
    outs:
      - reports/${item.profile}/studies/${item.name}: {cache: false}

  figures_1:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_1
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
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_2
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

  figures_3_1:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_3_1
    deps:
      - reports/${item.profile}/curves/admix
      - reports/${item.profile}/curves/ifgsm
      - reports/${item.profile}/curves/rdi
      - reports/${item.profile}/scores/admix
      - reports/${item.profile}/scores/atta
      - reports/${item.profile}/scores/dem
      - reports/${item.profile}/scores/dim
      - reports/${item.profile}/scores/fgsm
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/odi
      - reports/${item.profile}/scores/rdi
      - reports/${item.profile}/scores/rhp
      - reports/${item.profile}/scores/rhp-universal
      - reports/${item.profile}/scores/sim
      - reports/${item.profile}/scores/taig
      - reports/${item.profile}/scores/taig-straight
      - reports/${item.profile}/scores/tim
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_3_1.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_3_1: {cache: false}

  chapter_3_1:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 3.1-inputs
    deps:
      - notebooks/3.1-inputs.ipynb
      - artifacts/${item.profile}/plan/victims.json
      - reports/${item.profile}/figures/chapter_3_1
      - reports/${item.profile}/curves/admix
      - reports/${item.profile}/curves/ifgsm
      - reports/${item.profile}/curves/rdi
      - reports/${item.profile}/scores/admix
      - reports/${item.profile}/scores/atta
      - reports/${item.profile}/scores/dem
      - reports/${item.profile}/scores/dim
      - reports/${item.profile}/scores/fgsm
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/odi
      - reports/${item.profile}/scores/rdi
      - reports/${item.profile}/scores/rhp
      - reports/${item.profile}/scores/rhp-universal
      - reports/${item.profile}/scores/sim
      - reports/${item.profile}/scores/taig
      - reports/${item.profile}/scores/taig-straight
      - reports/${item.profile}/scores/tim
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/experiments/_watching.py
      - transfer_lib/figures/chapter_3_1.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/explaining.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/mechanisms.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/workbench.py
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/trainer.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/3.1-inputs.ipynb: {cache: false}

  figures_3_2:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_3_2
    deps:
      - reports/${item.profile}/curves/gra
      - reports/${item.profile}/curves/ifgsm
      - reports/${item.profile}/curves/mi
      - reports/${item.profile}/curves/vmi
      - reports/${item.profile}/experiments/vanishing
      - reports/${item.profile}/scores/aifgtm
      - reports/${item.profile}/scores/ens+mi
      - reports/${item.profile}/scores/gra
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/mig
      - reports/${item.profile}/scores/ni
      - reports/${item.profile}/scores/poincare
      - reports/${item.profile}/scores/rap
      - reports/${item.profile}/scores/svre
      - reports/${item.profile}/scores/targeted-ce
      - reports/${item.profile}/scores/vmi
      - reports/${item.profile}/scores/vni
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_3_2.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_3_2: {cache: false}

  chapter_3_2:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 3.2-optimisers
    deps:
      - notebooks/3.2-optimisers.ipynb
      - artifacts/${item.profile}/plan/victims.json
      - reports/${item.profile}/figures/chapter_3_2
      - reports/${item.profile}/curves/gra
      - reports/${item.profile}/curves/ifgsm
      - reports/${item.profile}/curves/mi
      - reports/${item.profile}/curves/vmi
      - reports/${item.profile}/experiments/vanishing
      - reports/${item.profile}/scores/aifgtm
      - reports/${item.profile}/scores/ens+mi
      - reports/${item.profile}/scores/gra
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/mig
      - reports/${item.profile}/scores/ni
      - reports/${item.profile}/scores/poincare
      - reports/${item.profile}/scores/rap
      - reports/${item.profile}/scores/svre
      - reports/${item.profile}/scores/targeted-ce
      - reports/${item.profile}/scores/vmi
      - reports/${item.profile}/scores/vni
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/experiments/_watching.py
      - transfer_lib/figures/chapter_3_2.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/explaining.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/landscape.py
      - transfer_lib/figures/mechanisms.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/readings.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/workbench.py
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/3.2-optimisers.ipynb: {cache: false}

  figures_3_3:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_3_3
    deps:
      - reports/${item.profile}/curves/ifgsm
      - reports/${item.profile}/curves/llta
      - reports/${item.profile}/curves/logit
      - reports/${item.profile}/experiments/domains
      - reports/${item.profile}/experiments/frequencies
      - reports/${item.profile}/experiments/many_steps
      - reports/${item.profile}/scores/adaea
      - reports/${item.profile}/scores/bayes
      - reports/${item.profile}/scores/ens
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/lea2
      - reports/${item.profile}/scores/llta
      - reports/${item.profile}/scores/logit
      - reports/${item.profile}/scores/poincare
      - reports/${item.profile}/scores/potrip
      - reports/${item.profile}/scores/rce
      - reports/${item.profile}/scores/targeted-ce
      - reports/${item.profile}/scores/targeted-logit
      - reports/${item.profile}/scores/targeted-rce
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_3_3.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_3_3: {cache: false}

  chapter_3_3:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 3.3-losses
    deps:
      - notebooks/3.3-losses.ipynb
      - artifacts/${item.profile}/plan/victims.json
      - reports/${item.profile}/figures/chapter_3_3
      - reports/${item.profile}/curves/ifgsm
      - reports/${item.profile}/curves/llta
      - reports/${item.profile}/curves/logit
      - reports/${item.profile}/experiments/domains
      - reports/${item.profile}/experiments/frequencies
      - reports/${item.profile}/experiments/many_steps
      - reports/${item.profile}/scores/adaea
      - reports/${item.profile}/scores/bayes
      - reports/${item.profile}/scores/ens
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/lea2
      - reports/${item.profile}/scores/llta
      - reports/${item.profile}/scores/logit
      - reports/${item.profile}/scores/poincare
      - reports/${item.profile}/scores/potrip
      - reports/${item.profile}/scores/rce
      - reports/${item.profile}/scores/targeted-ce
      - reports/${item.profile}/scores/targeted-logit
      - reports/${item.profile}/scores/targeted-rce
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/experiments/_watching.py
      - transfer_lib/figures/chapter_3_3.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/explaining.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/mechanisms.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/readings.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/workbench.py
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/trainer.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/3.3-losses.ipynb: {cache: false}

  figures_3_4:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_3_4
    deps:
      - reports/${item.profile}/curves/fia
      - reports/${item.profile}/curves/ifgsm
      - reports/${item.profile}/curves/mi
      - reports/${item.profile}/curves/sgm
      - reports/${item.profile}/experiments/batch_norm
      - reports/${item.profile}/experiments/interaction
      - reports/${item.profile}/experiments/mistakes
      - reports/${item.profile}/scores/aa
      - reports/${item.profile}/scores/ata
      - reports/${item.profile}/scores/csgld
      - reports/${item.profile}/scores/ens
      - reports/${item.profile}/scores/fda
      - reports/${item.profile}/scores/fdist
      - reports/${item.profile}/scores/fdist_multi
      - reports/${item.profile}/scores/fia
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/ifgsm-from-vit
      - reports/${item.profile}/scores/ilaf
      - reports/${item.profile}/scores/ilap
      - reports/${item.profile}/scores/ir
      - reports/${item.profile}/scores/lgv
      - reports/${item.profile}/scores/linbp
      - reports/${item.profile}/scores/lots
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/naa
      - reports/${item.profile}/scores/nrdm
      - reports/${item.profile}/scores/patchout
      - reports/${item.profile}/scores/pna
      - reports/${item.profile}/scores/pna_patchout
      - reports/${item.profile}/scores/se
      - reports/${item.profile}/scores/setr
      - reports/${item.profile}/scores/sgm
      - reports/${item.profile}/scores/tap
      - reports/${item.profile}/scores/targeted-mi
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_3_4.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_3_4: {cache: false}

  chapter_3_4:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 3.4-components
    deps:
      - notebooks/3.4-components.ipynb
      - artifacts/${item.profile}/plan/victims.json
      - reports/${item.profile}/figures/chapter_3_4
      - reports/${item.profile}/curves/fia
      - reports/${item.profile}/curves/ifgsm
      - reports/${item.profile}/curves/mi
      - reports/${item.profile}/curves/sgm
      - reports/${item.profile}/experiments/batch_norm
      - reports/${item.profile}/experiments/interaction
      - reports/${item.profile}/experiments/mistakes
      - reports/${item.profile}/scores/aa
      - reports/${item.profile}/scores/ata
      - reports/${item.profile}/scores/csgld
      - reports/${item.profile}/scores/ens
      - reports/${item.profile}/scores/fda
      - reports/${item.profile}/scores/fdist
      - reports/${item.profile}/scores/fdist_multi
      - reports/${item.profile}/scores/fia
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/ifgsm-from-vit
      - reports/${item.profile}/scores/ilaf
      - reports/${item.profile}/scores/ilap
      - reports/${item.profile}/scores/ir
      - reports/${item.profile}/scores/lgv
      - reports/${item.profile}/scores/linbp
      - reports/${item.profile}/scores/lots
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/naa
      - reports/${item.profile}/scores/nrdm
      - reports/${item.profile}/scores/patchout
      - reports/${item.profile}/scores/pna
      - reports/${item.profile}/scores/pna_patchout
      - reports/${item.profile}/scores/se
      - reports/${item.profile}/scores/setr
      - reports/${item.profile}/scores/sgm
      - reports/${item.profile}/scores/tap
      - reports/${item.profile}/scores/targeted-mi
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/experiments/_watching.py
      - transfer_lib/figures/chapter_3_4.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/explaining.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/mechanisms.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/readings.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/workbench.py
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/trainer.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/3.4-components.ipynb: {cache: false}

  figures_4_1:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_4_1
    deps:
      - reports/${item.profile}/scores/ada
      - reports/${item.profile}/scores/advgan
      - reports/${item.profile}/scores/cda
      - reports/${item.profile}/scores/cda-long
      - reports/${item.profile}/scores/cda-plain
      - reports/${item.profile}/scores/cda-textures
      - reports/${item.profile}/scores/cgattack
      - reports/${item.profile}/scores/gap
      - reports/${item.profile}/scores/gap-targeted
      - reports/${item.profile}/scores/gap_universal
      - reports/${item.profile}/scores/guap
      - reports/${item.profile}/scores/ltp
      - reports/${item.profile}/scores/m3d
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/ttp
      - reports/${item.profile}/training/ada
      - reports/${item.profile}/training/advgan
      - reports/${item.profile}/training/cda
      - reports/${item.profile}/training/cgattack
      - reports/${item.profile}/training/gap
      - reports/${item.profile}/training/gap-targeted
      - reports/${item.profile}/training/gap_universal
      - reports/${item.profile}/training/guap
      - reports/${item.profile}/training/ltp
      - reports/${item.profile}/training/m3d
      - reports/${item.profile}/training/ttp
      - transfer_lib/core
      - transfer_lib/data/imagenet.py
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_4_1.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/generator_tables.py
      - transfer_lib/figures/learning.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/models
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_4_1: {cache: false}

  chapter_4_1:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 4.1-generators
    deps:
      - notebooks/4.1-generators.ipynb
      - artifacts/${item.profile}/plan/victims.json
      - reports/${item.profile}/figures/chapter_4_1
      - reports/${item.profile}/scores/ada
      - reports/${item.profile}/scores/advgan
      - reports/${item.profile}/scores/cda
      - reports/${item.profile}/scores/cda-long
      - reports/${item.profile}/scores/cda-plain
      - reports/${item.profile}/scores/cda-textures
      - reports/${item.profile}/scores/cgattack
      - reports/${item.profile}/scores/cgattack-queries
      - reports/${item.profile}/scores/gap
      - reports/${item.profile}/scores/gap-targeted
      - reports/${item.profile}/scores/gap_universal
      - reports/${item.profile}/scores/guap
      - reports/${item.profile}/scores/ltp
      - reports/${item.profile}/scores/m3d
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/ttp
      - reports/${item.profile}/training/ada
      - reports/${item.profile}/training/advgan
      - reports/${item.profile}/training/cda
      - reports/${item.profile}/training/cda-long
      - reports/${item.profile}/training/cda-plain
      - reports/${item.profile}/training/cda-textures
      - reports/${item.profile}/training/cgattack
      - reports/${item.profile}/training/gap
      - reports/${item.profile}/training/gap-targeted
      - reports/${item.profile}/training/gap_universal
      - reports/${item.profile}/training/guap
      - reports/${item.profile}/training/ltp
      - reports/${item.profile}/training/m3d
      - reports/${item.profile}/training/ttp
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_4_1.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/explaining.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/gallery.py
      - transfer_lib/figures/generator_tables.py
      - transfer_lib/figures/learning.py
      - transfer_lib/figures/mechanisms.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/trainer.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/4.1-generators.ipynb: {cache: false}

  figures_4_2:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_4_2
    deps:
      - reports/${item.profile}/scores/cag
      - reports/${item.profile}/scores/cgsp
      - reports/${item.profile}/scores/cgsp-per-class
      - reports/${item.profile}/scores/gappp
      - reports/${item.profile}/scores/man
      - reports/${item.profile}/training/cag
      - reports/${item.profile}/training/cgsp
      - reports/${item.profile}/training/cgsp-per-class
      - reports/${item.profile}/training/gappp
      - reports/${item.profile}/training/man
      - transfer_lib/core
      - transfer_lib/data/imagenet.py
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_4_2.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/generator_tables.py
      - transfer_lib/figures/learning.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/models
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_4_2: {cache: false}

  chapter_4_2:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 4.2-conditional-generators
    deps:
      - notebooks/4.2-conditional-generators.ipynb
      - artifacts/${item.profile}/plan/victims.json
      - reports/${item.profile}/figures/chapter_4_2
      - reports/${item.profile}/scores/cag
      - reports/${item.profile}/scores/cgsp
      - reports/${item.profile}/scores/cgsp-per-class
      - reports/${item.profile}/scores/gappp
      - reports/${item.profile}/scores/man
      - reports/${item.profile}/training/cag
      - reports/${item.profile}/training/cgsp
      - reports/${item.profile}/training/cgsp-per-class
      - reports/${item.profile}/training/gappp
      - reports/${item.profile}/training/man
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/experiments/_watching.py
      - transfer_lib/figures/chapter_4_2.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/explaining.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/generator_tables.py
      - transfer_lib/figures/learning.py
      - transfer_lib/figures/mechanisms.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/readings.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/workbench.py
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/trainer.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/4.2-conditional-generators.ipynb: {cache: false}

  figures_5_1:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_5_1
    deps:
      - reports/${item.profile}/studies/clouds
      - reports/${item.profile}/studies/faces
      - reports/${item.profile}/studies/masks
      - reports/${item.profile}/studies/motion
      - reports/${item.profile}/studies/scenes
      - reports/${item.profile}/studies/search
      - reports/${item.profile}/studies/surfaces
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_5_1.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/task_scores.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_5_1: {cache: false}

  chapter_5_1:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 5.1-vision
    deps:
      - notebooks/5.1-vision.ipynb
      - reports/quick/studies  # for the exhibits
      - reports/${item.profile}/figures/chapter_5_1
      - reports/${item.profile}/studies/scenes
      - reports/${item.profile}/studies/photos
      - reports/${item.profile}/studies/masks
      - reports/${item.profile}/studies/search
      - reports/${item.profile}/studies/clouds
      - reports/${item.profile}/studies/surfaces
      - reports/${item.profile}/studies/faces
      - reports/${item.profile}/studies/motion
      - transfer_lib/__init__.pyi
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/studies
      - transfer_lib/tasks
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/5.1-vision.ipynb: {cache: false}

  figures_5_2:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_5_2
    deps:
      - reports/${item.profile}/studies/extraction
      - reports/${item.profile}/studies/listeners
      - reports/${item.profile}/studies/sentences
      - reports/${item.profile}/studies/themes
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_5_2.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/task_scores.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_5_2: {cache: false}

  chapter_5_2:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 5.2-language
    deps:
      - notebooks/5.2-language.ipynb
      - reports/quick/studies  # for the exhibits
      - reports/${item.profile}/figures/chapter_5_2
      - reports/${item.profile}/studies/sentences
      - reports/${item.profile}/studies/extraction
      - reports/${item.profile}/studies/themes
      - reports/${item.profile}/studies/transcripts
      - reports/${item.profile}/studies/listeners
      - transfer_lib/__init__.pyi
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/studies
      - transfer_lib/tasks
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/5.2-language.ipynb: {cache: false}

  figures_5_3:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_5_3
    deps:
      - reports/${item.profile}/studies/across
      - reports/${item.profile}/studies/motion
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/chapter_5_3.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/style.py
      - transfer_lib/figures/task_scores.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_5_3: {cache: false}

  chapter_5_3:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 5.3-across-tasks
    deps:
      - notebooks/5.3-across-tasks.ipynb
      - reports/quick/studies  # for the exhibits
      - reports/${item.profile}/figures/chapter_5_3
      - reports/${item.profile}/studies/across
      - reports/${item.profile}/studies/motion
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/studies
      - transfer_lib/tasks
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/5.3-across-tasks.ipynb: {cache: false}

  figures_6:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_6
    deps:
      - reports/${item.profile}/experiments/captions
      - reports/${item.profile}/experiments/families
      - reports/${item.profile}/experiments/sources
      - reports/${item.profile}/experiments/stealth
      - reports/${item.profile}/experiments/theory
      - reports/${item.profile}/experiments/universal
      - reports/${item.profile}/scores/admix
      - reports/${item.profile}/scores/auto
      - reports/${item.profile}/scores/bfa
      - reports/${item.profile}/scores/bpa
      - reports/${item.profile}/scores/bsr
      - reports/${item.profile}/scores/cfm
      - reports/${item.profile}/scores/dim
      - reports/${item.profile}/scores/dim+tim+sim+ni
      - reports/${item.profile}/scores/fia
      - reports/${item.profile}/scores/ftm
      - reports/${item.profile}/scores/gra
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/linbp
      - reports/${item.profile}/scores/mef
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/naa
      - reports/${item.profile}/scores/ops
      - reports/${item.profile}/scores/rdi
      - reports/${item.profile}/scores/sgm
      - reports/${item.profile}/scores/sia
      - reports/${item.profile}/scores/sim
      - reports/${item.profile}/scores/ssm
      - reports/${item.profile}/scores/targeted-auto
      - reports/${item.profile}/scores/targeted-logit
      - reports/${item.profile}/scores/vmi
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/categories.py
      - transfer_lib/figures/chapter_6.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/findings.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/prose.py
      - transfer_lib/figures/rankings.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_6: {cache: false}

  chapter_6:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 6-open-problems
    deps:
      - notebooks/6-open-problems.ipynb
      - reports/${item.profile}/figures/chapter_6
      - reports/${item.profile}/experiments/captions
      - reports/${item.profile}/experiments/distillation
      - reports/${item.profile}/experiments/families
      - reports/${item.profile}/experiments/sources
      - reports/${item.profile}/experiments/stealth
      - reports/${item.profile}/experiments/theory
      - reports/${item.profile}/experiments/universal
      - reports/${item.profile}/scores/admix
      - reports/${item.profile}/scores/auto
      - reports/${item.profile}/scores/bfa
      - reports/${item.profile}/scores/bpa
      - reports/${item.profile}/scores/bsr
      - reports/${item.profile}/scores/cfm
      - reports/${item.profile}/scores/dim
      - reports/${item.profile}/scores/dim+tim+sim+ni
      - reports/${item.profile}/scores/fia
      - reports/${item.profile}/scores/ftm
      - reports/${item.profile}/scores/gra
      - reports/${item.profile}/scores/ifgsm
      - reports/${item.profile}/scores/linbp
      - reports/${item.profile}/scores/mef
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/naa
      - reports/${item.profile}/scores/ops
      - reports/${item.profile}/scores/rdi
      - reports/${item.profile}/scores/sgm
      - reports/${item.profile}/scores/sia
      - reports/${item.profile}/scores/sim
      - reports/${item.profile}/scores/ssm
      - reports/${item.profile}/scores/targeted-auto
      - reports/${item.profile}/scores/targeted-logit
      - reports/${item.profile}/scores/vmi
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/6-open-problems.ipynb: {cache: false}

  figures_past:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline figures ${item.profile} chapter_past
    deps:
      - reports/${item.profile}/curves/auto
      - reports/${item.profile}/curves/bfa
      - reports/${item.profile}/curves/fia
      - reports/${item.profile}/curves/mi
      - reports/${item.profile}/curves/rdi
      - reports/${item.profile}/curves/vmi
      - reports/${item.profile}/experiments/ablation
      - reports/${item.profile}/scores/att
      - reports/${item.profile}/scores/auto
      - reports/${item.profile}/scores/auto-from-vit
      - reports/${item.profile}/scores/awt
      - reports/${item.profile}/scores/bfa
      - reports/${item.profile}/scores/bpa
      - reports/${item.profile}/scores/bsr
      - reports/${item.profile}/scores/cwa
      - reports/${item.profile}/scores/decowa
      - reports/${item.profile}/scores/ens+auto
      - reports/${item.profile}/scores/ens+mi
      - reports/${item.profile}/scores/fia
      - reports/${item.profile}/scores/ghost
      - reports/${item.profile}/scores/ilpd
      - reports/${item.profile}/scores/l2t
      - reports/${item.profile}/scores/mef
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/mi-from-vit
      - reports/${item.profile}/scores/ops
      - reports/${item.profile}/scores/pgn
      - reports/${item.profile}/scores/rdi
      - reports/${item.profile}/scores/sia
      - reports/${item.profile}/scores/ssm
      - reports/${item.profile}/scores/tgr
      - reports/${item.profile}/scores/vmi
      - transfer_lib/core
      - transfer_lib/evaluation
      - transfer_lib/figures/categories.py
      - transfer_lib/figures/chapter_past.py
      - transfer_lib/figures/comparison.py
      - transfer_lib/figures/picture.py
      - transfer_lib/figures/rates.py
      - transfer_lib/figures/style.py
      - transfer_lib/pipeline/figures.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
    outs:
      - reports/${item.profile}/figures/chapter_past: {cache: false}

  chapter_past:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} past-the-survey
    deps:
      - notebooks/past-the-survey.ipynb
      - reports/${item.profile}/figures/chapter_past
      - reports/${item.profile}/curves/auto
      - reports/${item.profile}/curves/bfa
      - reports/${item.profile}/curves/fia
      - reports/${item.profile}/curves/mi
      - reports/${item.profile}/curves/rdi
      - reports/${item.profile}/curves/vmi
      - reports/${item.profile}/experiments/ablation
      - reports/${item.profile}/scores/att
      - reports/${item.profile}/scores/auto
      - reports/${item.profile}/scores/auto-from-vit
      - reports/${item.profile}/scores/awt
      - reports/${item.profile}/scores/bfa
      - reports/${item.profile}/scores/bpa
      - reports/${item.profile}/scores/bsr
      - reports/${item.profile}/scores/cfm
      - reports/${item.profile}/scores/cwa
      - reports/${item.profile}/scores/decowa
      - reports/${item.profile}/scores/ens+auto
      - reports/${item.profile}/scores/ens+mi
      - reports/${item.profile}/scores/fia
      - reports/${item.profile}/scores/ftm
      - reports/${item.profile}/scores/ghost
      - reports/${item.profile}/scores/ilpd
      - reports/${item.profile}/scores/l2t
      - reports/${item.profile}/scores/mef
      - reports/${item.profile}/scores/mi
      - reports/${item.profile}/scores/mi-from-vit
      - reports/${item.profile}/scores/ops
      - reports/${item.profile}/scores/pgn
      - reports/${item.profile}/scores/rdi
      - reports/${item.profile}/scores/sia
      - reports/${item.profile}/scores/ssm
      - reports/${item.profile}/scores/targeted-auto
      - reports/${item.profile}/scores/tgr
      - reports/${item.profile}/scores/vmi
      - reports/contest/scores/aimed-mixing
      - reports/contest/scores/aimed-no-mixing
      - reports/contest/scores/aimed-short-steps
      - reports/contest/scores/aimed-whole
      - reports/contest/scores/att-vit
      - reports/contest/scores/auto-ensemble
      - reports/contest/scores/auto-eps8
      - reports/contest/scores/auto-targeted
      - reports/contest/scores/auto-vit
      - reports/contest/scores/bfa-eps8
      - reports/contest/scores/bpa-eps8
      - reports/contest/scores/bsr-ensemble
      - reports/contest/scores/bsr-eps8
      - reports/contest/scores/bsr-vit
      - reports/contest/scores/cfm-targeted
      - reports/contest/scores/ftm-targeted
      - reports/contest/scores/long-mixing
      - reports/contest/scores/long-no-mixing
      - reports/contest/scores/mef-eps8
      - reports/contest/scores/naa-eps8
      - reports/contest/scores/no-long-steps
      - reports/contest/scores/no-momentum
      - reports/contest/scores/no-reframing
      - reports/contest/scores/no-soft-backward
      - reports/contest/scores/vit-mixing
      - reports/contest/scores/vit-no-damping
      - reports/contest/scores/vit-no-mixing
      - reports/contest/scores/vit-whole
      - reports/contest/scores/whole
      - transfer_lib/__init__.pyi
      - transfer_lib/attacking.py
      - transfer_lib/attacks
      - transfer_lib/conclusions/contest.py
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/experiments/_watching.py
      - transfer_lib/figures
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/past-the-survey.ipynb: {cache: false}

  chapter_7:
    matrix: *profiles
    cmd: python -m transfer_lib.pipeline chapter ${item.profile} 7-conclusions
    params:
      - attacks
      - trained_attacks
      - generators
    deps:
      - notebooks/7-conclusions.ipynb
      - reports/${item.profile}/experiments
      - reports/${item.profile}/figures/overview
      - reports/${item.profile}/scores
      - reports/${item.profile}/studies
      - reports/contest/scores/cfm-targeted
      - reports/contest/scores/ftm-targeted
      - reports/contest/scores/mi-published
      - reports/contest/scores/mi-published-a1
      - reports/standard/scores
      - reports/standard/studies
      - transfer_lib/attacks
      - transfer_lib/conclusions
      - transfer_lib/core
      - transfer_lib/data
      - transfer_lib/engine
      - transfer_lib/evaluation
      - transfer_lib/figures
      - transfer_lib/generators
      - transfer_lib/modalities
      - transfer_lib/models
      - transfer_lib/pipeline/chapter.py
      - transfer_lib/pipeline/layout.py
      - transfer_lib/pipeline/report.py
      - transfer_lib/registry.py
      - transfer_lib/training
    outs:
      - reports/${item.profile}/notebooks/7-conclusions.ipynb: {cache: false}

  summary:
    matrix: *profiles
    cmd:
      - python -m transfer_lib.pipeline summary ${item.profile}
      - python -m transfer_lib.pipeline figures ${item.profile} overview
    params:
      - attacks
      - trained_attacks
      - generators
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
