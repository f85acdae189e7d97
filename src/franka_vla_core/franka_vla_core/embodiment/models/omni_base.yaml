# A round, omnidirectional base, with a column for the arm and a mast for a head camera. It is no
# maker's product, and exists only in simulation. Poses are in the arm's base frame.
version: 1
name: omni_base
height_m: 0.75
limits:  # of x, y and yaw: in m, m and rad, from where the base started
  lower_rad: [-4.0, -4.0, -6.3]
  upper_rad: [4.0, 4.0, 6.3]
  velocity_rad_s: [1.0, 1.0, 1.6]
  acceleration_rad_s2: [1.6, 1.6, 3.0]
  jerk_rad_s3: [800.0, 800.0, 1500.0]
motors:
  stiffness_nm_rad: [200000.0, 200000.0, 20000.0]
  damping_nm_s_rad: [8000.0, 8000.0, 800.0]
  torque_nm: [400.0, 400.0, 150.0]
overshoot:
  position_rad: [0.01, 0.01, 0.01]
  speed_rad_s: [0.1, 0.1, 0.1]
body:
  name: body
  inertia: {mass_kg: 70.0, centre_m: [0.0, 0.0, -0.55], tensor_kg_m2: [3.5, 3.5, 2.2, 0.0, 0.0, 0.0]}
  collision:
  - &chassis
    {kind: cylinder, pose: {translation: [0.0, 0.0, -0.59]}, size: [0.52, 0.52, 0.2], colour: [0.9, 0.9, 0.9]}
  - &bumper
    {kind: cylinder, pose: {translation: [0.0, 0.0, -0.67]}, size: [0.53, 0.53, 0.05], colour: [0.1, 0.1, 0.1]}
  - &column
    {kind: box, pose: {translation: [-0.04, 0.0, -0.246]}, size: [0.24, 0.2, 0.49], colour: [0.85, 0.85, 0.87]}
  - &mast
    {kind: box, pose: {translation: [-0.1, 0.215, -0.04]}, size: [0.035, 0.035, 0.9], colour: [0.6, 0.6, 0.62]}
  - &head
    {kind: box, pose: {translation: [-0.085, 0.215, 0.42]}, size: [0.09, 0.06, 0.05], colour: [0.15, 0.15, 0.16]}
  visual:
  - *chassis
  - *bumper
  - *column
  - *mast
  - *head
  - kind: cylinder  # a wheel
    pose: {translation: [0.14, 0.16, -0.7], quaternion_xyzw: [0.70711, 0.0, 0.0, 0.70711]}
    size: [0.1, 0.1, 0.04]
    colour: [0.06, 0.06, 0.06]
  - kind: cylinder  # a wheel
    pose: {translation: [0.14, -0.16, -0.7], quaternion_xyzw: [0.70711, 0.0, 0.0, 0.70711]}
    size: [0.1, 0.1, 0.04]
    colour: [0.06, 0.06, 0.06]
  - kind: cylinder  # a wheel
    pose: {translation: [-0.14, 0.16, -0.7], quaternion_xyzw: [0.70711, 0.0, 0.0, 0.70711]}
    size: [0.1, 0.1, 0.04]
    colour: [0.06, 0.06, 0.06]
  - kind: cylinder  # a wheel
    pose: {translation: [-0.14, -0.16, -0.7], quaternion_xyzw: [0.70711, 0.0, 0.0, 0.70711]}
    size: [0.1, 0.1, 0.04]
    colour: [0.06, 0.06, 0.06]
  spheres:
  - [0.0, 0.0, -0.6, 0.29]
  - [-0.04, 0.0, -0.43, 0.17]
  - [-0.04, 0.0, -0.31, 0.17]
  - [-0.04, 0.0, -0.19, 0.17]
  - [-0.04, 0.0, -0.065, 0.17]
  - [-0.1, 0.215, -0.44, 0.056]
  - [-0.1, 0.215, -0.34, 0.056]
  - [-0.1, 0.215, -0.24, 0.056]
  - [-0.1, 0.215, -0.14, 0.056]
  - [-0.1, 0.215, -0.04, 0.056]
  - [-0.1, 0.215, 0.06, 0.056]
  - [-0.1, 0.215, 0.16, 0.056]
  - [-0.1, 0.215, 0.26, 0.056]
  - [-0.1, 0.215, 0.36, 0.056]
  - [-0.085, 0.215, 0.42, 0.06]
