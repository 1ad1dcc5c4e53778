about: Removing a block removes our fields from it, and leaves the one that an operator has set there.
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
          - {name: main, image: 'registry.invalid/otter:1'}
          securityContext: {runAsUser: 1000}
  plan: create
- kubectl: >-
    patch deployment otter --field-manager=hardener
    -p '{"spec":{"template":{"spec":{"securityContext":{"fsGroup":2000}}}}}'
- edit: {spec: {template: {spec: {securityContext: null}}}}
  plan: update
  live: {.spec.template.spec.securityContext: '{"fsGroup":2000}'}
