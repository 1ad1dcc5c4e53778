about: Another writer's limit that is in the way of a request is cleared. It is no reason to replace the Deployment.
steps:
- config:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: otter}
    spec:
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - {name: main, image: 'registry.invalid/otter:1', resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}}
  plan: create
- {kubectl: set resources deployment otter --limits=cpu=500m}
- edit: {spec: {template: {spec: {containers: [{name: main, image: 'registry.invalid/otter:1', resources: {requests: {cpu: '1'}, limits: {memory: 1Gi}}}]}}}}
  plan: update
  says: limits.cpu
  live: {'.spec.template.spec.containers[0].resources.limits': '{"memory":"1Gi"}'}
