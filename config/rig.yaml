# One description of the robot cell, read by simulation, calibration, launch files and the client.
# Copy it for your lab and pass it with --rig. A key you leave out keeps the value shown here.
# Lengths are in metres and angles in radians, in the arm's base frame.
version: 1

arm:
  model: panda  # panda, fr3, ur5e, xarm7, or a file that `franka-vla bake` wrote; see docs/robots.md
  home_rad: null  # one angle for each joint; null is the model's own

gripper:
  model: franka_hand  # robotiq_2f85, leap_hand, or a file that `franka-vla bake --gripper` wrote
  mount: null  # a translation and a quaternion_xyzw, if an adapter shifts or turns it on the flange
  speed_m_s: 0.1  # of the full opening
  force_n: 30.0
  timeout_s: 4.0  # opening or closing for longer than this is a fault
  command: open_close  # or width: go to the policy's opening, which a Franka Hand cannot

base: null  # or {model: omni_base}, in simulation only; see docs/mobile.md

motion:
  limit_scale: 0.1  # share of the arm's velocity, acceleration and jerk limits; see docs/motion.md
  # How far each joint may stray from the policy's path, and the same where the gripper acts.
  path_tolerance_rad: null  # null is 0.01 for a Franka, and 0.002 for an arm that does not yield
  grasp_tolerance_rad: null  # null is 0.002 and 0.0005
  overlap_s: 0.1  # a goal must reach the controller within this time
  exec_horizon: null  # steps of each chunk to play, unless the server says; null is all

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
  #   force_guard    a Franka's ros.robot_state, or another arm's ros.wrench, measures the force
  #   stop_guard     an arm other than a Franka reports its stops on ros.robot_state
  #   gripper_limits the gripper's driver takes gripper.speed_m_s and gripper.force_n
  #   wired_gamepad  the gamepad is not on Bluetooth
  waive: []

workspace:
  table_z_m: 0.0
  min_m: [-0.1, -0.7, -0.05]  # the box that the point between the fingertips stays in
  max_m: [0.9, 0.7, 1.0]
  wrist_camera_radius_m: 0.045  # a sphere around the lens of each camera on the arm, with its mount
  table_edges: null  # null is an endless table; or {min_m: [x, y], max_m: [x, y]}
  # Shelves, walls and stands, each by its centre and full size, perhaps with a quaternion_xyzw:
  #   - {name: shelf, size_m: [0.3, 0.8, 0.02], translation: [0.75, 0.0, 0.55]}
  #   - {name: camera stand, shape: cylinder, size_m: [0.04, 0.04, 0.6], translation: [0.8, 0.5, 0.3]}
  obstacles: []
  obstacle_margin_m: 0.02  # how far the robot keeps from them
  held_radius_m: 0.05  # what the hand holds reaches this far from the point between the fingertips

# The file that calibration writes, relative to this one. It replaces the pose of each camera it
# lists, and the intrinsics where it has them.
extrinsics: null

# Intrinsics may have `distortion`, and a `distortion_model` of plumb_bob, rational_polynomial or
# equidistant. A pose is that of the optical frame: x right, y down, z forward. Its parent is base,
# flange, or a link such as link4. Add a camera under any name. Remove one with `front_2: null`.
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
  # joints_fingers: the joints and 2 fingers in m. joints_gripper: the joints and one value in the
  # gripper convention below. joints: the joints alone. pose_gripper: the hand's pose and that value.
  state_layout: joints_fingers
  gripper_state_key: null  # a key of its own for that gripper value
  prompt_key: prompt
  images_key: images  # null puts the images beside the state
  camera_keys:  # null leaves a camera out; a camera that you add has its own name
    front_1: cam_high
    front_2: cam_left_wrist
    wrist: cam_right_wrist
  image_layout: chw  # or hwc
  image_width: 224
  image_height: 224
  actions_key: actions
  # absolute joint targets, or delta, step_delta, velocity, droid_velocity, pose, pose_delta or
  # pose_step_delta. docs/actions.md explains them.
  action_mode: absolute
  hand_pose: null  # for the last three, as in {rotation: rotation_vector, frame: tcp}
  gripper:
    open: 0.04
    closed: 0.0
    threshold: 0.03  # past this, on the closed side, means close

# How far simulated episodes vary. docs/randomization.md lists every key, such as
#   fixed_camera: {translation_m: 0.05, rotation_rad: 0.1}
#   distractors: [0, 0]
randomization: {}

# The real robot. Simulation without ROS ignores this section.
ros:
  robot_ip: null  # the control box's address; while it is null, no real arm moves
  controller_manager: /controller_manager
  joint_prefix: null  # null is fer for a panda, fr3 for an fr3, and nothing for another arm
  # The keys in comments follow the arm and the gripper, and docs/drivers.md gives each one's values.
  # These are a Panda's with its hand. Set them to fit your own bring-up.
  # controller: /fer_arm_controller
  # joint_states: /franka/joint_states
  # robot_state: /franka_robot_state_broadcaster/robot_state  # null does without it
  # gripper: /fer_gripper
  # finger_states: /fer_gripper/joint_states  # it may be the arm's topic
  # gripper_command: null  # for another gripper, such as {joint: knuckle, open: 0.0, closed: 0.8}
  # frames: {}  # the driver's TF frames, such as {base: base_link, flange: tool0}
  # frame_offsets: {}  # the pose of a model's link in the driver's frame, where they differ

  # Only for a Franka:
  # system_version: null  # as Desk shows it, such as 5.9.0; `franka-vla check` holds libfranka to it
  # collision:  # beyond these external loads the arm's own reflex stops it
  #   joint_torques_nm: [40.0, 40.0, 36.0, 36.0, 32.0, 28.0, 24.0]
  #   force_n: 50.0  # along each axis at the hand
  #   torque_nm: 25.0  # about each axis at the hand
  # payload:  # the wrist camera, its mount and its cable; Desk must know the gripper itself
  #   mass_kg: 0.0
  #   centre_m: [0.0, 0.0, 0.0]  # in the flange's frame
  # service_server: /service_server  # null leaves collision and payload to your bring-up
  # error_recovery: /action_server/error_recovery  # an action or a service; null if there is none

  # Only for another arm:
  # wrench: /force_torque_sensor_broadcaster/wrench  # null does without it
  # speed_scaling: null  # a topic that tells the percentage of full speed

  reliable_images: true  # false fits any publisher, but can lose half of the frames
  # An image topic that ends in /compressed carries JPEG or PNG. Add `realsense: false` to a camera
  # whose node you start yourself.
  cameras:
    front_1: {image: /cameras/front_1/color/image_raw, info: /cameras/front_1/color/camera_info}
    front_2: {image: /cameras/front_2/color/image_raw, info: /cameras/front_2/color/camera_info}
    wrist: {image: /cameras/wrist/color/image_raw, info: /cameras/wrist/color/camera_info}
