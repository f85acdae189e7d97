# ros2_control for the Panda, as real.launch.py starts it.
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
    fer_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController

franka_robot_state_broadcaster:
  ros__parameters:
    arm_id: fer
    # The client reads about 30 states a second, and each costs the 1 kHz loop time.
    update_rate: 100
    # By default one busy publisher is an error, which deactivates this broadcaster for good.
    lock_update_success: true
    lock_log_error: false

fer_arm_controller:
  ros__parameters:
    joints: [fer_joint1, fer_joint2, fer_joint3, fer_joint4, fer_joint5, fer_joint6, fer_joint7]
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
      fer_joint1: {p: 600.0, d: 30.0, i: 0.0}
      fer_joint2: {p: 600.0, d: 30.0, i: 0.0}
      fer_joint3: {p: 600.0, d: 30.0, i: 0.0}
      fer_joint4: {p: 600.0, d: 30.0, i: 0.0}
      fer_joint5: {p: 250.0, d: 10.0, i: 0.0}
      fer_joint6: {p: 150.0, d: 10.0, i: 0.0}
      fer_joint7: {p: 50.0, d: 5.0, i: 0.0}
