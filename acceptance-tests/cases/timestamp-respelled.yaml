about: The server rewrites a timestamp in UTC. That is no difference.
steps:
- config:
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    metadata: {name: turn}
    spec: {acquireTime: '2024-05-01T12:00:00.000000+02:00'}
  plan: create
  live: {.spec.acquireTime: '2024-05-01T10:00:00.000000Z'}
