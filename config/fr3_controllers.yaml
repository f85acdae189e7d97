# ros2_control for the FR3, as real.launch.py starts it.
controller_manager:
  ros__parameters:
    update_rate: 1000
    thread_priority: 98
    # The arm's own 1 kHz packets pace the loop.
    overruns: {manage: false, print_warnings: false}
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    franka_robot_state_broadcaster:
      type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster
    fr3_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController

franka_robot_state_broadcaster:
  ros__parameters:
    robot_type: fr3
    convenience_publish_rate: 50

fr3_arm_controller:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    # A new goal continues from the last reference. From the measured state, each would step the
    # torque. The client refuses a controller without this.
    interpolate_from_desired_state: true
    interpolation_method: splines
    allow_nonzero_velocity_at_trajectory_end: false
    action_monitor_rate: 50.0  # how soon the client hears of an abort
    # Franka's own gains, which the simulated arm has too.
    gains:
      fr3_joint1: {p: 600.0, d: 30.0, i: 0.0}
      fr3_joint2: {p: 600.0, d: 30.0, i: 0.0}
      fr3_joint3: {p: 600.0, d: 30.0, i: 0.0}
      fr3_joint4: {p: 600.0, d: 30.0, i: 0.0}
      fr3_joint5: {p: 250.0, d: 10.0, i: 0.0}
      fr3_joint6: {p: 150.0, d: 10.0, i: 0.0}
      fr3_joint7: {p: 50.0, d: 5.0, i: 0.0}
