<?xml version="1.0" encoding="UTF-8"?>
<!-- The default transports, with room for camera frames: the stock 512 kB segment is smaller than one 720p image. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>perception_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>perception_udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="perception" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>perception_shared_memory</transport_id>
        <transport_id>perception_udp</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
