about: The node port that the old Service holds does not stand in the way of its successor.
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
- edit: {metadata: {name: beaver}}
  plan: replace
