# How far `auto` leads, at the scale of its targets. Each cell overrides `defaults`.
# `rows` are of the NIPS 2017 photos. Rows 201-600 and the `tuning` victims are for choosing, and
# the others for reporting.
defaults:
  surrogates: [resnet50.tv_in1k]
  victims: reported
  rows: [1, 200]
  targeted: false
  options: {eps: 16/255, budget: 100, seed: 0}

victims:
  reported:
    - inception_v3.tv_in1k
    - efficientnet_b0.ra_in1k
    - vit_small_patch16_224.augreg_in21k_ft_in1k
    - google/vit-base-patch16-224
  tuning:
    - mobilenetv3_small_100.lamb_in1k
    - densenet121.tv_in1k
    - deit_small_patch16_224.fb_in1k

cells:
  auto-100: {method: auto}
  auto-10: {method: auto, options: {budget: 10}}
  auto-eps8: {method: auto, options: {eps: 8/255}}
