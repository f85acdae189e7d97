# One description of the robot cell, read by simulation, calibration, launch files and the client.
# Copy it for your lab and pass it with --rig. A key you leave out keeps the value shown here.
# Lengths are in metres and angles in radians, in the arm's base frame.
version: 1

arm:
  model: panda  # panda or fr3
  home_rad: [0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785]

gripper:
  speed_m_s: 0.1  # of the full opening
  force_n: 30.0
  timeout_s: 4.0  # opening or closing for longer than this is a fault

motion:
  limit_scale: 0.1  # share of the arm's velocity, acceleration and jerk limits; see docs/motion.md
  path_tolerance_rad: 0.01  # how far each joint may stray from the policy's path
  grasp_tolerance_rad: 0.002  # the same, where the gripper opens or closes
  overlap_s: 0.1  # a goal must reach the controller within this time

guards:
  max_jump_rad: 0.4  # from the arm to a chunk's first target, and between targets
  max_overshoot_rad: 0.03  # a target this far outside the joint range is clamped; beyond, refused
  max_tracking_error_rad: 0.08
  max_external_force_n: 40.0
  max_state_age_s: 0.1
  max_image_age_s: 0.3
  reply_timeout_s: 5.0  # a later reply never runs
  first_reply_timeout_s: 300.0  # a server compiles its model on the first call
  # A real arm does not start without these safeguards, unless you list them here:
  #   contract       the server announces what it was trained on; a stock openpi server does not
  #   calibration    the extrinsics file has every camera that the policy sees
  #   force_guard    ros.robot_state measures the force for max_external_force_n
  #   wired_gamepad  the gamepad is not on Bluetooth
  waive: []

workspace:
  table_z_m: 0.0
  min_m: [-0.1, -0.7, -0.05]  # the box that the point between the fingertips stays in
  max_m: [0.9, 0.7, 1.0]
  wrist_camera_radius_m: 0.045  # a ball around the lens that holds the camera and its mount

# The file that calibration writes, relative to this one. It replaces the pose of each camera it
# lists, and the intrinsics where it has them.
extrinsics: null

# Intrinsics may have `distortion`, and a `distortion_model` of plumb_bob, rational_polynomial or
# equidistant. A pose is that of the optical frame: x right, y down, z forward.
cameras:
  front_1:
    serial: null
    intrinsics: {width: 640, height: 480, fx: 615.0, fy: 615.0, cx: 319.5, cy: 239.5}
    pose:
      parent: base
      translation: [1.15, 0.45, 0.6]
      quaternion_xyzw: [-0.41161, -0.75393, 0.44941, 0.24536]
  front_2:
    serial: null
    intrinsics: {width: 640, height: 480, fx: 615.0, fy: 615.0, cx: 319.5, cy: 239.5}
    pose:
      parent: base
      translation: [0.95, -0.65, 0.55]
      quaternion_xyzw: [-0.80289, -0.27308, 0.17063, 0.50168]
  wrist:
    serial: null
    intrinsics: {width: 640, height: 480, fx: 435.0, fy: 435.0, cx: 319.5, cy: 239.5}
    pose:
      parent: flange
      translation: [0.053, -0.053, 0.035]
      quaternion_xyzw: [-0.17628, -0.07302, 0.37565, 0.90691]

# What the policy is sent and what its reply means. These values are openpi's Aloha convention.
policy:
  step_rate_hz: 30
  state_key: state
  # joints_fingers: 7 joints and 2 fingers in m. joints_gripper: 7 joints and one value in the
  # gripper convention below. joints: 7 joints.
  state_layout: joints_fingers
  gripper_state_key: null  # a key of its own for that gripper value
  prompt_key: prompt
  images_key: images  # null puts the images beside the state
  camera_keys:  # null leaves a camera out
    front_1: cam_high
    front_2: cam_left_wrist
    wrist: cam_right_wrist
  image_layout: chw  # or hwc
  image_width: 224
  image_height: 224
  actions_key: actions
  action_mode: absolute  # or delta: offsets from the joints in the request
  gripper:
    open: 0.04
    closed: 0.0
    threshold: 0.03  # past this, on the closed side, means close

# The real robot. Simulation without ROS ignores this section.
ros:
  robot_ip: null  # the control box's address; while it is null, no real arm moves
  system_version: null  # as Desk shows it, such as 5.9.0; `franka-vla check` holds libfranka to it
  collision:  # beyond these external loads the arm's own reflex stops it
    joint_torques_nm: [40.0, 40.0, 36.0, 36.0, 32.0, 28.0, 24.0]
    force_n: 50.0  # along each axis at the hand
    torque_nm: 25.0  # about each axis at the hand
  payload:  # the wrist camera, its mount and its cable; Desk already knows the hand
    mass_kg: 0.0
    centre_m: [0.0, 0.0, 0.0]  # in the flange's frame

  # These names are the ones that real.launch.py gives. Change them to fit your own bring-up.
  joint_prefix: null  # null is fer for a panda, fr3 for an fr3; older Panda drivers use panda
  controller: null  # null is /PREFIX_arm_controller
  gripper: null  # null is /PREFIX_gripper, or /franka_gripper for an fr3
  joint_states: /franka/joint_states
  finger_states: null  # null is joint_states under the gripper; it may be the arm's topic
  # null does without it, which needs force_guard in guards.waive
  robot_state: /franka_robot_state_broadcaster/robot_state
  controller_manager: /controller_manager
  service_server: /service_server  # null leaves collision thresholds and payload to your bring-up
  error_recovery: /action_server/error_recovery  # an action or a service; null if there is none
  reliable_images: true  # false fits any publisher, but can lose half of the frames
  cameras:  # an image topic that ends in /compressed carries JPEG or PNG
    front_1: {image: /cameras/front_1/color/image_raw, info: /cameras/front_1/color/camera_info}
    front_2: {image: /cameras/front_2/color/image_raw, info: /cameras/front_2/color/camera_info}
    wrist: {image: /cameras/wrist/color/image_raw, info: /cameras/wrist/color/camera_info}
