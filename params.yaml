# The profiles that `dvc repro` runs. The stored results of the others are left as they are.
enabled: [quick]

# Each is a method, methods joined by +, or a variant from below. Every profile runs them all.
attacks: [
  noise, fgsm, ifgsm, pgd, dim+tim+sim+ni, mi-from-inception, mi-from-efficientnet, mi-from-vit,
  dim, tim, sim, rdi, dem, admix, odi, taig, taig-straight,
  mi, ni, aifgtm, vmi, vni, gra, rap, mig, svre, ens+mi, poincare,
  logit, rce, llta, adaea, potrip, targeted-ce, targeted-logit, targeted-rce,
  tap, nrdm, ilap, ilaf, fda, fia, naa, ata, ir, sgm, linbp, ens,
  ifgsm-from-vit, se, pna, patchout, pna_patchout, dr, i2v,
  auto, ops, mef, l2t, bsr, decowa, sia, pgn, ssm, bpa, bfa, ilpd, awt, ghost, cwa, tgr, att,
  cfm, ftm, targeted-auto, auto-from-vit, ens+auto,
]

# Attacks that need the training photos. The targeted ones aim at those photos' commonest classes.
trained_attacks: [
  atta, rhp, rhp-universal, bayes, lea2, setr, lgv, csgld, aa, lots, fdist, fdist_multi, targeted-mi,
]

# Survey section 4. The targeted ones aim at the training photos' commonest classes, on every photo.
generators: [
  cda-plain, gap, gap_universal, guap, advgan, cda, ltp, ada, cda-textures, cda-long, cgattack,
  cgattack-queries, gap-targeted, ttp, m3d, cgsp, cgsp-per-class, man, gappp, cag,
]

# Attacks that also run at each of a profile's `curve_budgets`.
curves: [ifgsm, mi, rdi, admix, vmi, gra, logit, llta, fia, sgm, bfa, auto]

# Files in transfer_lib/experiments.
experiments: [
  vanishing, many_steps, frequencies, domains, interaction, mistakes, batch_norm,
  sources, theory, distillation, families, universal, stealth, captions, ablation,
]

# Survey section 5: files in transfer_lib/studies, whose defaults are the quick profile's.
studies: [
  scenes, photos, masks, search, clouds, surfaces, faces, motion,
  sentences, extraction, themes, transcripts, listeners, across,
]

# `surrogates` are roles from the profile's `models`; by default, the first.
# `options` are any of tl.attack's, or the method's own settings.
variants:
  taig-straight: {method: taig, options: {path_noise: 0}}
  rhp-universal: {method: rhp, options: {universal: true}}

  ens: {method: ens, surrogates: &pair [resnet, efficientnet]}
  ens+mi: {method: ens+mi, surrogates: *pair}
  svre: {method: svre, surrogates: *pair}
  adaea: {method: adaea, surrogates: *pair}
  cwa: {method: cwa, surrogates: *pair}
  ens+auto: {method: ens+auto, surrogates: *pair}

  mi-from-inception: {method: mi, surrogates: [inception]}
  mi-from-efficientnet: {method: mi, surrogates: [efficientnet]}
  mi-from-vit: {method: mi, surrogates: [vit]}
  ifgsm-from-vit: {method: ifgsm, surrogates: [vit]}
  se: {method: se, surrogates: [vit]}
  setr: {method: setr, surrogates: [vit]}
  pna: {method: pna, surrogates: [vit]}
  patchout: {method: patchout, surrogates: [vit]}
  pna_patchout: {method: pna_patchout, surrogates: [vit]}
  tgr: {method: tgr, surrogates: [vit]}
  att: {method: att, surrogates: [vit]}
  auto-from-vit: {method: auto, surrogates: [vit]}

  # Five targeted losses on the same views, momentum and step, which is 2/255.
  targeted-ce:
    method: dim+tim+mi
    targeted: true
    options: &alike {probability: 0.7, kernel_size: 5, step_size: 0.00784313725490196}
  targeted-logit: {method: logit+dim+tim+mi, targeted: true, options: *alike}
  targeted-rce: {method: rce+dim+tim+mi, targeted: true, options: *alike}
  poincare: {method: poincare+dim+tim, targeted: true, options: *alike}
  potrip: {method: potrip+dim+tim, targeted: true, options: *alike}

  cfm: {method: cfm, targeted: true}
  ftm: {method: ftm, targeted: true}
  targeted-auto: {method: auto, targeted: true}

  targeted-mi: {method: mi, targeted: true}
  aa: {method: aa, targeted: true}
  lots: {method: lots, targeted: true}
  fdist: {method: fdist, targeted: true}
  fdist_multi: {method: fdist_multi, targeted: true}

  # A generator's variant may also give its number of `targets` (4, or the profile's
  # `training.targets`), settings of its `training`, another source that it is `trained_on`, and
  # the role of the `victim` that it queries.
  cda-plain: {method: cda, training: {relativistic: false}}
  cda-long: {method: cda}
  cda-textures: {method: cda, trained_on: textures}
  cgattack-queries: {method: cgattack, victim: efficientnet, options: {queries: 101}}
  gap-targeted: {method: gap, targeted: true, targets: 1}
  ttp: {method: ttp, targeted: true, targets: 1}
  m3d: {method: m3d, targeted: true, targets: 1}
  cgsp: {method: cgsp, targeted: true}
  cgsp-per-class: {method: cgsp, targeted: true, training: {subset_size: 1}}
  man: {method: man, targeted: true}
  gappp: {method: gappp, targeted: true}
  cag: {method: cag, targeted: true}

# `data.source` is quick, nips17, or a folder of your own. Every model is a victim.
# `targeted` overrides `attack` for targeted attacks, which run on the first `count` photos.
# `training.data.source` is samples, textures, nips17 or a folder. `training.settings` are those of
# tl.train, by method or variant, and `experiments` those of each experiment, where they differ from
# the defaults. Unless a profile is `as_published`, generators train at its eps.
profiles:
  quick:
    data: {source: quick, count: 20, size: 224}
    models:
      resnet: resnet18.a1_in1k
      inception: inception_v3.tv_in1k
      efficientnet: efficientnet_b0.ra_in1k
      vit: vit_small_patch16_224.augreg_in21k_ft_in1k
    attack: {eps: 16/255, budget: 20, seed: 0}
    targeted: {budget: 80, count: 8}
    curve_budgets: [5, 40]
    training:
      data: {source: samples, count: 32}
      settings:
        atta: {epochs: 2, batch_size: 8, attack_steps: 2}
        rhp: {epochs: 4, batch_size: 8, rate: 0.01}
        bayes: {epochs: 3, batch_size: 8, rate: 0.0005, train_norms: false}
        lea2: {epochs: 2, batch_size: 8, rate: 0.0002, attack_steps: 2, train_norms: false}
        setr: {epochs: 1, batch_size: 8}
        lgv: {epochs: 3, batch_size: 8, rate: 0.0005, train_norms: false}
        csgld: &langevin
          {epochs: 2, batch_size: 8, rate: 0.0005, cycles: 3, samples_per_cycle: 2,
           temperature: 0.01, from_scratch: false, train_norms: false}
        fdist: {epochs: 8, batch_size: 8, rate: 0.03}
        fdist_multi: {epochs: 8, batch_size: 8, rate: 0.03}
        cda: &quick_narrow
          {epochs: 20, batch_size: 4, rate: 0.001, decay: true, crop: 96, width: 16, fold: 2,
           blocks: 2, dropout: 0}
        cda-long: &whole {epochs: 12, crop: null, fold: 4, width: 32, smooth: true}
        ltp: *quick_narrow
        gap: &quick_steady {<<: *quick_narrow, rate: 0.004, spread: 2.5}
        gap_universal: *quick_steady
        guap: *quick_steady
        advgan: {<<: *quick_steady, output: tanh, confidence: 20, free_length: 0.9}
        ada: {epochs: 6, rate: 0.001, decay: true, crop: 96, width: 16, fold: 2}
        cgattack: &flow
          {epochs: 4, batch_size: 4, rate: 0.003, decay: true, width: 16, depth: 2, side: 112,
           temperature: 0.1}
        cgsp: &quick_coarse
          {epochs: 4, batch_size: 4, rate: 0.004, decay: true, width: 32, fold: 32, positions: 2,
           spread: 1.5, blocks: 0, dropout: 0, output: tanh, smooth: false}
        cgsp-per-class: {epochs: 1}
        gap-targeted: {<<: *quick_coarse, batch_size: 2, crop: null, output: scaled}
        ttp: {<<: *quick_coarse, epochs: 1, batch_size: 2, augment_guides: true}
        m3d: {<<: *quick_coarse, epochs: 1, photos: 4, batch_size: 1}
        man: {<<: *quick_coarse, bounded: true, length_weight: 0}
        gappp: {<<: *quick_coarse, batch_size: 5, output: scaled}
        cag: &pictures
          {epochs: 4, batch_size: 4, rate: 0.004, decay: true, width: 32, fold: 16, positions: 2,
           spread: 1.5, output: tanh, embedding_side: 32}
    experiments:
      vanishing: {photos: 8}
      many_steps: {photos: 8, marks: [10, 20, 50, 150]}
      interaction: {photos: 16, budget: 12, sets: 4}
      frequencies: &small {repeats: 3, patches: 960, epochs: 8}
      domains: *small
      batch_norm: *small
      distillation: *small
      sources: {photos: 10, steps: 5}
      theory: {repeats: 5}
      families: {repeats: 3, updates: 200}
      universal: {photos: 20, epochs: 2, deepfool_steps: 3, flow_epochs: 8}
      stealth: {photos: 10, budget: 10, levels: [4, 8, 16]}
      ablation: {photos: 12, budget: 10}
      captions: {photos: 6, rivals: 24, steps: 2, candidates: 3, budget: 20}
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
    curve_budgets: [10, 20, 100]
    training:
      data: {source: nips17, skip: 200, count: 400}
      settings:
        atta: {epochs: 2, batch_size: 8, attack_steps: 5}
        rhp: {epochs: 5, batch_size: 8, rate: 0.001}
        bayes: {epochs: 3, batch_size: 16, rate: 0.0005, train_norms: false}
        lea2: {epochs: 3, batch_size: 16, rate: 0.0005, attack_steps: 2, train_norms: false}
        setr: {epochs: 3, batch_size: 16}
        lgv: {epochs: 3, batch_size: 16, rate: 0.0005, train_norms: false}
        csgld: {<<: *langevin, batch_size: 16}
        fdist: {batch_size: 16}
        fdist_multi: {batch_size: 16}
        cda: &narrow {<<: *quick_narrow, epochs: 8, crop: 128}
        cda-long: *whole
        ltp: *narrow
        gap: &steady {<<: *narrow, rate: 0.004, spread: 2.5}
        gap_universal: *steady
        guap: *steady
        advgan: {<<: *steady, output: tanh, confidence: 20, free_length: 0.9}
        ada: {epochs: 3, rate: 0.001, decay: true, crop: 128, width: 16, fold: 2}
        cgattack: {<<: *flow, epochs: 6, temperature: 0.3}
        cgsp: &coarse {<<: *quick_coarse, epochs: 12}
        cgsp-per-class: {epochs: 3}
        gap-targeted: {<<: *coarse, epochs: 3, batch_size: 2, crop: null, output: scaled}
        ttp: {<<: *coarse, epochs: 3, batch_size: 2, augment_guides: true}
        m3d: {<<: *coarse, epochs: 1, photos: 100, batch_size: 1}
        man: {<<: *coarse, bounded: true, length_weight: 0}
        gappp: {<<: *coarse, batch_size: 5, output: scaled}
        cag: {<<: *pictures, epochs: 8, embedding_side: 64, dropout: 0.1}
    # The labelled sets that docs/studies.md lists. TRANSFER_LIB_SETS names another folder.
    sets: data
    studies: &studies
      scenes: {count: 200, training: 512, updates: 2000, lessons: 1000, steps: 50}
      photos: {count: 37, side: 384, teaching: 400, plans: true}
      masks: {count: 19, side: 224, training: 200, updates: 600, marks: [5, 20, 100]}
      search: {side: 160, strangers: 100, identities: 300, lessons: 1500}
      clouds: {count: 200, size: 512, training: 2000, updates: 1500, steps: 100}
      surfaces:
        {surrogates: [resnet50.tv_in1k, resnet18.a1_in1k], budget: 400, views: 16,
         victims: [efficientnet_b0.ra_in1k, google/vit-base-patch16-224]}
      faces: {count: 200, training: 3000, updates: 1000}
      motion: {count: 100, training: 1200, updates: 800, cue_updates: 800, steps: 60}
      sentences:
        {count: 200, training: 8000, tuning: 100, updates: 600, large: 100,
         tests: [product, dynasent], synonyms: &wordnet /usr/share/wordnet}
      extraction: {count: 200, queries: [64, 256, 1024], epochs: 4}
      themes: {count: 60, tuning: 30, pool: 8, synonyms: *wordnet}
      transcripts:
        {count: 10, steps: 100, snrs: [20], whisper_steps: 20,
         recordings: /usr/share/pocketsphinx/test/data}
      listeners: {count: 150, updates: 1000, steps: 100}
      across: {surrogate: resnet50.tv_in1k, count: 37, side: 384, teaching: 200, epochs: 8}
  paper:
    # Each single method runs in the combination, and with the settings, of its paper.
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
    targeted: {budget: 300, count: 1000}
    curve_budgets: [10, 30, 100, 300]
    training:
      # Name your copy of ImageNet's training set here.
      data: {source: imagenet/train}
      targets: 8
    experiments:
      vanishing: &all {photos: 1000}
      many_steps: *all
      interaction: {photos: 1000, budget: 700, sets: 32}
      mistakes: *all
    sets: data
    studies: *studies
