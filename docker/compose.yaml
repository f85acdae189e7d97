# LAB is a folder that holds rig.yaml and its extrinsics. Datasets and runs go there too.
#   export LAB=~/lab LAB_USER=$(id -u):$(id -g)
#   export FRANKA_VLA_API_KEY=$(openssl rand -hex 16)  # The policy server needs a key.
#   docker compose -f docker/compose.yaml run --rm generator
#   docker compose -f docker/compose.yaml up policy client
# No service restarts by itself.
name: franka-vla

x-lab: &lab
  user: ${LAB_USER:?set LAB_USER to your uid:gid, so that you own what is written}
  volumes:
    - ${LAB:?set LAB to the folder that holds your rig.yaml}:/data
  init: true

services:
  generator:
    <<: *lab
    profiles: [generate]
    build: {context: .., dockerfile: docker/Dockerfile, target: generator}
    command: [--rig, rig.yaml, --episodes, "${EPISODES:-100}", --out, dataset]
    environment:
      HOME: /tmp

  policy:
    <<: *lab
    build: {context: .., dockerfile: docker/Dockerfile, target: policy}
    command: [--rig, rig.yaml, "${POLICY:-dataset}"]
    environment:
      HOME: /tmp
      FRANKA_VLA_API_KEY:
    ports:
      - ${POLICY_ADDRESS:-127.0.0.1}:8000:8000
    gpus: all  # Remove this on a computer without one.

  client:
    <<: *lab
    build: {context: .., dockerfile: docker/Dockerfile, target: client}
    command:
      - ros2
      - launch
      - --noninteractive
      - franka_vla_bringup
      - real.launch.py
      - rig:=rig.yaml
      - robot:=false
      - gripper:=false
      - server:=${SERVER:-ws://127.0.0.1:8000}
    environment:
      HOME: /tmp
      FRANKA_VLA_API_KEY:
      ROS_DOMAIN_ID:
    # DDS needs the host's network and shared memory.
    network_mode: host
    ipc: host
    # The cameras: USB and video4linux devices, which are renumbered when one resets.
    volumes:
      - ${LAB}:/data
      - /dev:/dev
    device_cgroup_rules: ["c 81:* rmw", "c 189:* rmw"]
    group_add: [video, plugdev]
    # Time to brake and to write the report.
    stop_signal: SIGINT
    stop_grace_period: 70s
