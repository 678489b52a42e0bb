vars:
  - ../../params.yaml

stages:
  attack:
    matrix:
      profile: ${enabled}
      attack: ${attacks}
    wdir: ../..
    cmd: python -m transfer_lib.pipeline attack ${item.profile} ${item.attack}
    deps:
      - artifacts/${item.profile}/clean
      - artifacts/${item.profile}/plan/attacks/${item.attack}.json
      - artifacts/${item.profile}/plan/code/attack.json
    outs:
      - artifacts/${item.profile}/adversarial/${item.attack}
