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
  # The main results. Rows up to 200 are theirs to use.
  auto-10: {method: auto, options: {budget: 10}}
  auto-100: {method: auto}
  auto-eps8: {method: auto, options: {eps: 8/255}}
  naa-eps8: {method: naa, rows: [1, 60], options: {eps: 8/255, points: 10}}
  bsr-eps8: &faint {method: bsr, rows: [1, 20], options: {eps: 8/255}}
  bfa-eps8: {method: bfa, options: {eps: 8/255}}
  bpa-eps8: {<<: *faint, method: bpa}
  mef-eps8: {<<: *faint, method: mef, rows: [1, 40]}
  auto-targeted: &aimed {method: auto, targeted: true, rows: [1, 100], options: {budget: 300}}
  cfm-targeted: &mixer {<<: *aimed, method: cfm, options: {budget: 300, rivals: 12}}
  ftm-targeted: {<<: *mixer, method: ftm}

  # Other surrogates.
  auto-vit: &vit
    {method: auto, surrogates: [deit_small_patch16_224.fb_in1k], rows: [1, 12], options: {budget: 20}}
  att-vit: {<<: *vit, method: att}
  bsr-vit: {<<: *vit, method: bsr}
  auto-ensemble: &pair
    {<<: *vit, method: ens+auto, surrogates: [resnet50.tv_in1k, deit_small_patch16_224.fb_in1k]}
  bsr-ensemble: {<<: *pair, method: ens+bsr}

  # Beside published rates, in chapter 7. The second has weights from a modern training recipe.
  mi-published: &published {method: mi, rows: [1, 40], options: {budget: 10}}
  mi-published-a1: {<<: *published, surrogates: [resnet50.a1_in1k]}

  # The shortlist.
  bsr-trial: &trial
    {method: bsr, victims: tuning, rows: [201, 212], options: &brief {eps: 8/255, budget: 30}}
  sia-trial: {<<: *trial, method: sia}
  ops-trial: {<<: *trial, method: ops}
  mef-trial: {<<: *trial, method: mef}
  l2t-trial: {<<: *trial, method: l2t}
  decowa-trial: {<<: *trial, method: decowa}
  bfa-trial: {<<: *trial, method: bfa}
  ilpd-trial: {<<: *trial, method: ilpd}
  bpa-trial: {<<: *trial, method: bpa}
  naa-trial: {<<: *trial, method: naa}

  # Its first four and bfa, with the budget split otherwise. A step of 0.00573 is eps / sqrt(30), as in auto.
  bsr-single-trial: {<<: *trial, options: {<<: *brief, shuffles: 1}}
  bsr-long-trial: {<<: *trial, options: {<<: *brief, shuffles: 1, step_size: 0.00573}}
  bpa-long-trial: {<<: *trial, method: bpa, options: {<<: *brief, step_size: 0.00573}}
  mef-long-trial: {<<: *trial, method: mef, options: {<<: *brief, step_size: 0.00573}}
  naa-steps-trial: {<<: *trial, method: naa, options: {<<: *brief, points: 10}}
  bfa-steps-trial: {<<: *trial, method: bfa, options: {<<: *brief, probes: 5}}
  bfa-long-trial: {<<: *trial, method: bfa, options: {<<: *brief, step_size: 0.00573}}
  bfa-100-trial: &full {<<: *trial, method: bfa, options: {eps: 8/255}}
  bfa-100-steps-trial: {<<: *full, options: {eps: 8/255, probes: 10}}

  # The ablation, on photos that the search did not see.
  whole: &whole
    {method: auto, victims: tuning, rows: [401, 532], options: &ten {eps: 8/255, budget: 10}}
  no-long-steps: {<<: *whole, options: {<<: *ten, step_size: 0.003137}}
  no-momentum: &fewer {<<: *whole, rows: [401, 432], options: {<<: *ten, decay: 0}}
  no-reframing: {<<: *fewer, options: {<<: *ten, zoom_in: 0, zoom_out: 0, shift: 0, flip: 0}}
  no-soft-backward: {<<: *fewer, options: {<<: *ten, relu_width: 0}}
  vit-whole: &damped {<<: *whole, surrogates: [deit_small_patch16_224.fb_in1k]}
  vit-no-damping: {<<: *damped, options: {<<: *ten, gelu_width: 0, attention_share: 1, mlp_share: 1}}

  # At 100 passes.
  long-no-mixing: &long {<<: *whole, rows: [401, 440], options: &plain {eps: 8/255, mix_from: 1000}}
  long-mixing: {<<: *long, options: &mixed {eps: 8/255, mix_from: 80}}
  long-short-steps: {<<: *long, rows: [401, 420], options: {<<: *mixed, step_size: 0.00032}}
  vit-no-mixing: &few {<<: *damped, rows: [401, 416], options: *plain}
  vit-mixing: {<<: *few, options: *mixed}

  # Towards a target. The short step is eps / 60.
  aimed-whole: &towards {<<: *whole, targeted: true, rows: [401, 412], options: {budget: 60}}
  aimed-short-steps: {<<: *towards, options: {budget: 60, step_size: 0.001046}}
  aimed-mixing: &far {<<: *towards, rows: [401, 416], options: {budget: 150}}
  aimed-no-mixing: {<<: *far, options: {budget: 150, mix_from: 1000}}
