about: A Service changes its type in place, and may have TCP and UDP on one port.
steps:
- config:
  - apiVersion: v1
    kind: Service
    metadata: {name: otter}
    spec:
      selector: {app: otter}
      ports:
      - {name: tcp, port: 53}
      - {name: udp, port: 53, protocol: UDP}
  plan: create
- edit: {spec: {type: NodePort}}
  plan: update
- edit: {spec: {type: null}}
  plan: update
  live: {.spec.type: ClusterIP, '.spec.ports[*].protocol': TCP UDP, '.spec.ports[*].nodePort': ''}
