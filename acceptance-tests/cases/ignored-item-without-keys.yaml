about: An ignored item of a list without keys is no drift, and survives an edit of that list.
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
          tolerations: [{key: a, operator: Exists}]
  plan: create
  options: &ignoring {ignore_fields: ['spec.template.spec.tolerations[key=injected]']}
- {kubectl: 'patch deployment otter --type=json -p ''[{"op":"add","path":"/spec/template/spec/tolerations/-","value":{"key":"injected","operator":"Exists"}}]'''}
- {plan: none, options: *ignoring}
- edit: {spec: {template: {spec: {tolerations: [{key: a, operator: Exists}, {key: b, operator: Exists}]}}}}
  plan: update
  options: *ignoring
  live: {'.spec.template.spec.tolerations[*].key': a injected b}
