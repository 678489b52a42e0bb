vars:
  - ../../params.yaml

stages:
  train_generator:
    matrix:
      profile: ${enabled}
      attack: ${generators}
    wdir: ../..
    cmd: python -m transfer_lib.pipeline train ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/code/train.json
      - artifacts/${item.profile}/plan/training/${item.attack}.json
    outs:
      - artifacts/${item.profile}/trained/${item.attack}

  generate:
    matrix:
      profile: ${enabled}
      attack: ${generators}
    wdir: ../..
    cmd: python -m transfer_lib.pipeline generate ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/answers
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/attacks/${item.attack}.json
      - artifacts/${item.profile}/plan/code/attack.json
      - artifacts/${item.profile}/plan/code/generate.json
      - artifacts/${item.profile}/plan/victims.json
      - artifacts/${item.profile}/trained/${item.attack}
    outs:
      - artifacts/${item.profile}/adversarial/${item.attack}
      - reports/${item.profile}/scores/${item.attack}: {cache: false}
      - reports/${item.profile}/training/${item.attack}: {cache: false}
