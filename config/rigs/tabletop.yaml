# The cell of the shipped policy: a Panda with one camera across the table and one on its wrist, and
# a policy interface that a laptop's CPU can train for. Keys left out are as in config/rig.yaml.
cameras:
  front_1:  # faces the robot, close enough to tell a cube from a ball in a small picture
    pose:
      parent: base
      translation: [0.97, 0.0, 0.56]
      quaternion_xyzw: [0.66192, 0.66192, -0.24871, -0.24871]
  front_2: null
  # A small, wide camera on the robot's side of the hand, with the fingers at its picture's right
  # edge. From the other side it could not see how far a drawer that it holds stands open.
  wrist:
    intrinsics: {width: 640, height: 480, fx: 290.0, fy: 290.0, cx: 319.5, cy: 239.5}
    pose:
      parent: flange
      translation: [-0.0636, 0.0636, 0.005]
      quaternion_xyzw: [0.00668, 0.01612, -0.38263, 0.92374]

workspace:
  wrist_camera_radius_m: 0.03

policy:
  step_rate_hz: 10
  image_width: 128
  image_height: 96
