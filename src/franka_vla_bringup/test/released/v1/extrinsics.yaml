version: 1
cameras:
  wrist:
    translation: [0.0527975745147486, -0.05298745934960797, 0.03502114447840221]
    quaternion_xyzw: [-0.17616479117600756, -0.0728265758892008, 0.3755814730943178,
      0.9069734358086076]
    parent: flange
    uncertainty_95: {translation_m: 0.0006031471026733382, rotation_rad: 0.0016472929277314592}
    intrinsics:
      width: 320
      height: 240
      fx: 217.5
      fy: 217.5
      cx: 159.5
      cy: 119.5
      distortion: [0.0, 0.0, 0.0, 0.0, 0.0]
    quality:
      views: 8
      fit_rms_px: 0.07
      held_out_rms_px: 0.091
      flange_noise_m: 0.000161
      flange_noise_rad: 0.000366
      rejected: {}
      skipped: {}
      solved_with: []
      notes: []
