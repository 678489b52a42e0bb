vars:
  - ../../params.yaml

stages:
  score:
    matrix:
      profile: ${enabled}
      attack: ${attacks}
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
