<?xml version="1.0"?>
<package format="3">
  <name>franka_vla_bringup</name>
  <version>0.2.0</version>
  <description>The franka-vla command, launch files and the simulated-robot node.</description>
  <maintainer email="maintainers@franka-vla.example">franka-vla maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>camera_calibration_tools</exec_depend>
  <exec_depend>franka_vla_client</exec_depend>
  <exec_depend>franka_vla_core</exec_depend>
  <exec_depend>franka_vla_data</exec_depend>
  <exec_depend>franka_vla_env</exec_depend>
  <exec_depend>franka_vla_eval</exec_depend>
  <exec_depend>franka_vla_policy</exec_depend>
  <exec_depend>franka_vla_sim</exec_depend>
  <exec_depend>franka_vla_view</exec_depend>
  <exec_depend>sim_datagen</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>franka_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <!-- What the launch files start. -->
  <exec_depend>controller_manager</exec_depend>
  <exec_depend>franka_bringup</exec_depend>
  <exec_depend>franka_description</exec_depend>
  <exec_depend>franka_gripper</exec_depend>
  <exec_depend>franka_hardware</exec_depend>
  <exec_depend>franka_robot_state_broadcaster</exec_depend>
  <exec_depend>joint_state_broadcaster</exec_depend>
  <exec_depend>joint_trajectory_controller</exec_depend>
  <exec_depend>realsense2_camera</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>tf2_ros</exec_depend>
  <exec_depend>xacro</exec_depend>

  <!-- Ubuntu's other Python libraries are too old or missing: setup.py lists them. -->
  <exec_depend>python3-numpy</exec_depend>

  <test_depend>diagnostic_msgs</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
