about: An ignored field that is in the way is neither cleared nor a reason to replace the Deployment.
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
          - {name: main, image: 'registry.invalid/otter:1', resources: {requests: {cpu: 100m}}}
  plan: create
- {kubectl: set resources deployment otter --limits=cpu=500m}
- edit: {spec: {template: {spec: {containers: [{name: main, image: 'registry.invalid/otter:1', resources: {requests: {cpu: '1'}}}]}}}}
  options: {ignore_fields: ['spec.template.spec.containers[*].resources.limits']}
  plan: refused
  says: is ignored or not configured
