# The profiles that `dvc repro` runs. The stored results of the others are left as they are.
enabled: [quick]

# Each is a method, methods joined by +, or a variant from below. Every profile runs them all.
attacks:
  - noise
  - fgsm
  - ifgsm
  - pgd
  - dim
  - tim
  - sim
  - mi
  - ni
  - vmi
  - logit
  - ens
  - sgm
  - fia
  - dim+tim+sim+ni
  - mi-from-inception
  - mi-from-efficientnet
  - mi-from-vit
  - targeted-logit

# `surrogates` are roles from the profile's `models`; by default, the first.
# `options` are any of tl.attack's, or the method's own settings.
variants:
  ens: {method: ens, surrogates: [resnet, efficientnet]}
  mi-from-inception: {method: mi, surrogates: [inception]}
  mi-from-efficientnet: {method: mi, surrogates: [efficientnet]}
  mi-from-vit: {method: mi, surrogates: [vit]}
  targeted-logit:
    method: logit+dim+tim+mi
    targeted: true
    options: {probability: 0.7, kernel_size: 5}

# `source` is quick, nips17, or a folder of your own. Every model is a victim.
# `targeted` overrides `attack` for targeted attacks, which run on the first `count` photos.
profiles:
  quick:
    data: {source: quick, count: 20, size: 224}
    models:
      resnet: resnet18.a1_in1k
      inception: inception_v3.tv_in1k
      efficientnet: efficientnet_b0.ra_in1k
      vit: vit_small_patch16_224.augreg_in21k_ft_in1k
    attack: {eps: 16/255, budget: 10, seed: 0}
    targeted: {budget: 100, count: 8}
  standard:
    data: {source: nips17, count: 100, size: 224}
    models:
      resnet: resnet50.tv_in1k
      inception: inception_v3.tv_in1k
      efficientnet: efficientnet_b0.ra_in1k
      vit: vit_small_patch16_224.augreg_in21k_ft_in1k
      small_resnet: resnet18.a1_in1k
      convnext: convnext_tiny.fb_in1k
      swin: swin_tiny_patch4_window7_224.ms_in1k
    attack: {eps: 16/255, budget: 50, seed: 0}
    targeted: {budget: 300, count: 24}
  paper:
    # No budget: each single method runs in the combination, and with the settings, of its paper.
    as_published: true
    data: {source: nips17, count: 1000, size: 224}
    models:
      resnet: resnet50.tv_in1k
      inception: inception_v3.tv_in1k
      efficientnet: efficientnet_b0.ra_in1k
      vit: vit_small_patch16_224.augreg_in21k_ft_in1k
      small_resnet: resnet18.a1_in1k
      convnext: convnext_tiny.fb_in1k
      swin: swin_tiny_patch4_window7_224.ms_in1k
      vit_base: google/vit-base-patch16-224
    attack: {eps: 16/255, seed: 0}
    targeted: {count: 1000}
