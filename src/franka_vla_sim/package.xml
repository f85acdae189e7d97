<?xml version="1.0"?>
<package format="3">
  <name>franka_vla_sim</name>
  <version>0.2.0</version>
  <description>Simulated worlds, tasks, randomization and the simulated arm.</description>
  <maintainer email="maintainers@franka-vla.example">franka-vla maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>franka_vla_core</exec_depend>

  <!-- Ubuntu's other Python libraries are too old or missing: setup.py lists them. -->
  <exec_depend>python3-numpy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
