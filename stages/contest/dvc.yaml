# No other stage depends on these, so `make repro` leaves them out. See docs/auto.md.
vars:
  - cells.yaml

stages:
  contest:
    foreach: ${cells}
    do:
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
        - reports/contest/scores/${key}: {cache: false}
