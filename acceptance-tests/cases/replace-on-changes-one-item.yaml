about: A path to one list item reacts to that item alone, wherever the others move.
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
          - {name: main, image: 'registry.invalid/otter:1', env: [{name: X, value: a}, {name: W, value: b}, {name: Z, value: c}]}
  plan: create
  options: &watched {replace_on_changes: ['spec.template.spec.containers[*].env[name=X]']}
- edit: {spec: {template: {spec: {containers: [{name: main, image: 'registry.invalid/otter:1', env: [{name: X, value: a}, {name: W, value: b}]}]}}}}
  plan: update
  options: *watched
- edit: {spec: {template: {spec: {containers: [{name: main, image: 'registry.invalid/otter:1', env: [{name: W, value: b}]}]}}}}
  plan: replace
  options: *watched
