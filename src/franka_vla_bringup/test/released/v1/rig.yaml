version: 1
arm: {model: panda}
motion: {limit_scale: 1.0}
extrinsics: extrinsics.yaml
cameras:
  front_1: {serial: "000000000001"}
  front_2: {serial: "000000000002"}
  wrist:
    serial: "000000000003"
    intrinsics: {width: 320, height: 240, fx: 217.5, fy: 217.5, cx: 159.5, cy: 119.5}
policy:
  step_rate_hz: 10
  camera_keys: {front_1: null, front_2: null}
  image_width: 32
  image_height: 32
ros: {robot_state: null}
