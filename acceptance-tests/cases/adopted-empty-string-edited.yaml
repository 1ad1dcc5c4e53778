about: On an object that another tool made, an empty string in an atomic map is still a value.
setup:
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
        nodeSelector: {os: linux}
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
          nodeSelector: {os: linux}
  plan: adopt
  options: {adopt: true}
- edit: {spec: {template: {spec: {nodeSelector: {role: ''}}}}}
  plan: update
  live: {.spec.template.spec.nodeSelector: '{"os":"linux","role":""}'}
- edit: {spec: {template: {spec: {nodeSelector: {role: null}}}}}
  plan: update
  live: {.spec.template.spec.nodeSelector: '{"os":"linux"}'}
