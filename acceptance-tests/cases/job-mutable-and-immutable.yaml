about: A Job takes a new backoffLimit in place. Refusing a new template, the server quotes the sensitive values in it.
steps:
- config:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: sweep}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: 'registry.invalid/otter:1', env: [{name: TOKEN, value: CANARY-one}]}
  plan: create
- edit: {spec: {backoffLimit: 2}}
  plan: update
- edit:
    spec:
      template:
        spec:
          containers:
          - {name: main, image: 'registry.invalid/otter:1', env: [{name: TOKEN, value: CANARY-two}]}
  plan: replace
