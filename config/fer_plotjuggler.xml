<?xml version="1.0" encoding="UTF-8"?>
<root>
 <tabbed_widget name="Main Window" parent="main_window">
  <Tab tab_name="command and state" containers="1">
   <Container>
    <DockSplitter orientation="|" count="2" sizes="0.5;0.5">
     <DockSplitter orientation="-" count="4" sizes="0.25;0.25;0.25;0.25">
      <DockArea name="fer_joint1">
       <plot mode="TimeSeries" style="Lines">
        <curve name="/vla/command/fer_joint1/position" color="#ff7f0e"/>
        <curve name="/vla/state/fer_joint1/position" color="#1f77b4"/>
       </plot>
      </DockArea>
      <DockArea name="fer_joint2">
       <plot mode="TimeSeries" style="Lines">
        <curve name="/vla/command/fer_joint2/position" color="#ff7f0e"/>
        <curve name="/vla/state/fer_joint2/position" color="#1f77b4"/>
       </plot>
      </DockArea>
      <DockArea name="fer_joint3">
       <plot mode="TimeSeries" style="Lines">
        <curve name="/vla/command/fer_joint3/position" color="#ff7f0e"/>
        <curve name="/vla/state/fer_joint3/position" color="#1f77b4"/>
       </plot>
      </DockArea>
      <DockArea name="fer_joint4">
       <plot mode="TimeSeries" style="Lines">
        <curve name="/vla/command/fer_joint4/position" color="#ff7f0e"/>
        <curve name="/vla/state/fer_joint4/position" color="#1f77b4"/>
       </plot>
      </DockArea>
     </DockSplitter>
     <DockSplitter orientation="-" count="4" sizes="0.25;0.25;0.25;0.25">
      <DockArea name="fer_joint5">
       <plot mode="TimeSeries" style="Lines">
        <curve name="/vla/command/fer_joint5/position" color="#ff7f0e"/>
        <curve name="/vla/state/fer_joint5/position" color="#1f77b4"/>
       </plot>
      </DockArea>
      <DockArea name="fer_joint6">
       <plot mode="TimeSeries" style="Lines">
        <curve name="/vla/command/fer_joint6/position" color="#ff7f0e"/>
        <curve name="/vla/state/fer_joint6/position" color="#1f77b4"/>
       </plot>
      </DockArea>
      <DockArea name="fer_joint7">
       <plot mode="TimeSeries" style="Lines">
        <curve name="/vla/command/fer_joint7/position" color="#ff7f0e"/>
        <curve name="/vla/state/fer_joint7/position" color="#1f77b4"/>
       </plot>
      </DockArea>
      <DockArea name="fer_finger_joint1">
       <plot mode="TimeSeries" style="Lines">
        <curve name="/vla/command/fer_finger_joint1/position" color="#ff7f0e"/>
        <curve name="/vla/state/fer_finger_joint1/position" color="#1f77b4"/>
       </plot>
      </DockArea>
     </DockSplitter>
    </DockSplitter>
   </Container>
  </Tab>
  <currentTabIndex index="0"/>
 </tabbed_widget>
 <use_relative_time_offset enabled="1"/>
 <previouslyLoaded_Streamer name="ROS2 Topic Subscriber"/>
</root>
