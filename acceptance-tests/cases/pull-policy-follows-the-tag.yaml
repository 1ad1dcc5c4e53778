about: A defaulted pull policy follows the configured tag, whatever the image was edited to meanwhile.
steps:
- config:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: otter}
    spec:
      replicas: 0
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - {name: main, image: 'registry.invalid/otter:1'}
  plan: create
- {kubectl: set image deployment/otter main=registry.invalid/untagged}
- edit: {spec: {template: {spec: {containers: [{name: main, image: 'registry.invalid/otter:latest'}]}}}}
  plan: update
  live: {'.spec.template.spec.containers[0].imagePullPolicy': Always}
