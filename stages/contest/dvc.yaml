# Two chapters read these. They are frozen, or `make repro` would download the NIPS 2017 photos and
# run for hours. See docs/auto.md.
vars:
  - cells.yaml

stages:
  contest:
    foreach: ${cells}
    do:
      frozen: true
      wdir: ../..
      cmd: python -m transfer_lib.pipeline contest ${key}
      params:
        - stages/contest/cells.yaml:
            - defaults
            - victims
            - cells.${key}
      deps:
        - transfer_lib/attacks
        - transfer_lib/engine
        - transfer_lib/models
        - transfer_lib/pipeline/contest.py
      outs:
        - reports/contest/scores/${key}: {cache: false, persist: true}
