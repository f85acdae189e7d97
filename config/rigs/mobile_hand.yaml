# A Panda with a LEAP Hand on a mobile base, for simulation only; see docs/mobile.md. Keys left out
# are as in config/rig.yaml.
base:
  model: omni_base

gripper:
  model: leap_hand

motion:
  limit_scale: 0.5
  path_tolerance_rad: 0.004  # in metres too, for the base

workspace:  # from where the base starts. table_z_m is the counters' height from the arm's base.
  min_m: [-3.0, -3.0, -0.05]
  max_m: [3.0, 3.0, 1.2]
  wrist_camera_radius_m: 0.03

cameras:
  front_1: null
  front_2: null
  head:  # on the mast, with the object in view from the start until the base has parked
    intrinsics: {width: 640, height: 480, fx: 350.0, fy: 350.0, cx: 319.5, cy: 239.5}
    pose:
      parent: base
      translation: [-0.02, 0.215, 0.405]
      quaternion_xyzw: [-0.54088, 0.67519, -0.39144, 0.31358]
  wrist:  # small and wide, beside the first finger
    intrinsics: {width: 640, height: 480, fx: 290.0, fy: 290.0, cx: 319.5, cy: 239.5}
    pose:
      parent: flange
      translation: [0.0707, -0.0707, 0.02]
      quaternion_xyzw: [-0.19932, 0.08256, 0.90212, 0.37367]

policy:
  step_rate_hz: 10
  camera_keys: {head: cam_high, wrist: cam_right_wrist}
