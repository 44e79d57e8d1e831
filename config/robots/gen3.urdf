<?xml version="1.0"?>
<!-- Kinematics only, from Kinova's published dimensions and limits, with angles rounded as Kinova rounds them. -->
<robot name="gen3">
  <link name="base_link"/>
  <link name="shoulder_link"/>
  <link name="half_arm_1_link"/>
  <link name="half_arm_2_link"/>
  <link name="forearm_link"/>
  <link name="spherical_wrist_1_link"/>
  <link name="spherical_wrist_2_link"/>
  <link name="bracelet_link"/>
  <link name="end_effector_link"/>
  <joint name="joint_1" type="continuous">
    <parent link="base_link"/><child link="shoulder_link"/>
    <origin xyz="0 0 0.15643" rpy="3.1416 0 0"/>
    <axis xyz="0 0 1"/><limit velocity="1.3963" effort="39"/>
  </joint>
  <joint name="joint_2" type="revolute">
    <parent link="shoulder_link"/><child link="half_arm_1_link"/>
    <origin xyz="0 0.005375 -0.12838" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.24" upper="2.24" velocity="1.3963" effort="39"/>
  </joint>
  <joint name="joint_3" type="continuous">
    <parent link="half_arm_1_link"/><child link="half_arm_2_link"/>
    <origin xyz="0 -0.21038 -0.006375" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit velocity="1.3963" effort="39"/>
  </joint>
  <joint name="joint_4" type="revolute">
    <parent link="half_arm_2_link"/><child link="forearm_link"/>
    <origin xyz="0 0.006375 -0.21038" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.57" upper="2.57" velocity="1.3963" effort="39"/>
  </joint>
  <joint name="joint_5" type="continuous">
    <parent link="forearm_link"/><child link="spherical_wrist_1_link"/>
    <origin xyz="0 -0.20843 -0.006375" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit velocity="1.2218" effort="9"/>
  </joint>
  <joint name="joint_6" type="revolute">
    <parent link="spherical_wrist_1_link"/><child link="spherical_wrist_2_link"/>
    <origin xyz="0 0.00017505 -0.10593" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.09" upper="2.09" velocity="1.2218" effort="9"/>
  </joint>
  <joint name="joint_7" type="continuous">
    <parent link="spherical_wrist_2_link"/><child link="bracelet_link"/>
    <origin xyz="0 -0.10593 -0.00017505" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit velocity="1.2218" effort="9"/>
  </joint>
  <joint name="end_effector" type="fixed">
    <parent link="bracelet_link"/><child link="end_effector_link"/>
    <origin xyz="0 0 -0.061525" rpy="3.141592653589793 0 0"/>
  </joint>
</robot>
