vars:
  - ../../params.yaml

stages:
  train:
    matrix:
      profile: ${enabled}
      attack: ${trained_attacks}
    wdir: ../..
    cmd: python -m transfer_lib.pipeline train ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/code/train.json
      - artifacts/${item.profile}/plan/training/${item.attack}.json
    outs:
      - artifacts/${item.profile}/trained/${item.attack}

  trained_attack:
    matrix:
      profile: ${enabled}
      attack: ${trained_attacks}
    wdir: ../..
    cmd: python -m transfer_lib.pipeline attack ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/attacks/${item.attack}.json
      - artifacts/${item.profile}/plan/code/attack.json
      - artifacts/${item.profile}/trained/${item.attack}
    outs:
      - artifacts/${item.profile}/adversarial/${item.attack}

  trained_score:
    matrix:
      profile: ${enabled}
      attack: ${trained_attacks}
    wdir: ../..
    cmd: python -m transfer_lib.pipeline score ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/adversarial/${item.attack}
      - artifacts/${item.profile}/answers
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/code/score.json
      - artifacts/${item.profile}/plan/victims.json
    outs:
      - reports/${item.profile}/scores/${item.attack}: {cache: false}
