<!-- For Cyclone DDS: a receive buffer that holds one raw picture of each camera.
     It needs net.core.rmem_max at least this large; see docs/deployment.md. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Internal>
      <SocketReceiveBufferSize min="8MB"/>
    </Internal>
  </Domain>
</CycloneDDS>
