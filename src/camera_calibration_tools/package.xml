<?xml version="1.0"?>
<package format="3">
  <name>camera_calibration_tools</name>
  <version>0.2.0</version>
  <description>Hand-eye calibration: boards, capture, solver and report.</description>
  <maintainer email="maintainers@franka-vla.example">franka-vla maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>franka_vla_core</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <!-- Ubuntu's other Python libraries are too old or missing: setup.py lists them. -->
  <exec_depend>python3-numpy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
