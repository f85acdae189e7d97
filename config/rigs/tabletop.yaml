# A Panda with one camera across the table and one on its wrist, and a policy interface that a
# laptop's CPU can train for. Keys left out are as in config/rig.yaml.
cameras:
  front_1:  # faces the robot, close enough to tell a cube from a ball in a small picture
    pose:
      parent: base
      translation: [0.97, 0.0, 0.56]
      quaternion_xyzw: [0.66192, 0.66192, -0.24871, -0.24871]
  front_2: null

policy:
  step_rate_hz: 10
  image_width: 128
  image_height: 96
