<!-- For Cyclone DDS: a receive buffer that holds one raw picture of each camera.
     It needs net.core.rmem_max of 4 MB or more; see docs/deployment.md. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Internal>
      <SocketReceiveBufferSize min="4MB" max="16MB"/>
    </Internal>
  </Domain>
</CycloneDDS>
