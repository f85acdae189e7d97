# The rig of `make learn`: the packaged one, with a policy interface that a CPU can afford.
# The policy sees only the wrist camera, in small images, ten times a second.
policy:
  step_rate_hz: 10
  camera_keys: {front_1: null, front_2: null}
  image_width: 64
  image_height: 48
