about: The node port that the old Service holds neither stops its successor nor hides its faults.
steps:
- config:
  - apiVersion: v1
    kind: Service
    metadata: {name: otter}
    spec:
      type: NodePort
      ports:
      - {port: 80, nodePort: NODE_PORT}
  plan: create
- edit: {metadata: {name: beaver}, spec: {ports: [{name: NOT_valid, port: 80, nodePort: NODE_PORT}]}}
  plan: refused
  says: spec.ports[0].name
- edit: {spec: {ports: [{port: 80, nodePort: NODE_PORT}]}}
  plan: replace
