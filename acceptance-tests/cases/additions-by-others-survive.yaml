about: A label or a variable that someone adds is theirs. It is no drift, and an update keeps it.
steps:
- config:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: otter, labels: {tier: gold}}
    spec:
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - name: main
            image: registry.invalid/otter:1
            env:
            - {name: A, value: '1'}
  plan: create
- kubectl: label deployment otter team=river
- kubectl: set env deployment/otter THEIRS=1
- plan: none
- edit:
    spec:
      template:
        spec:
          containers:
          - name: main
            image: registry.invalid/otter:1
            env:
            - {name: A, value: '2'}
  plan: update
  live:
    .metadata.labels.team: river
    '.spec.template.spec.containers[0].env[?(@.name=="THEIRS")].value': '1'
