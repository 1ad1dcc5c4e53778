about: The node port that the old Service holds neither stops its successor nor hides its faults.
inputs: [object]
steps:
- config:
  - apiVersion: v1
    kind: Service
    metadata: {name: otter}
    spec:
      type: NodePort
      ports:
      - {port: 80, nodePort: 30073}
  plan: create
- edit: {metadata: {name: beaver}, spec: {ports: [{name: NOT_valid, port: 80, nodePort: 30073}]}}
  plan: refused
  says: spec.ports[0].name
- edit: {spec: {ports: [{port: 80, nodePort: 30073}]}}
  plan: replace
