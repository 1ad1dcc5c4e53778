about: A Pod takes a new image in place and a new variable by replacement. The server's refusal quotes the values.
steps:
- until: {kubectl: get serviceaccount -o name, says: serviceaccount/default}
- config:
  - apiVersion: v1
    kind: Pod
    metadata: {name: otter}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - {name: main, image: 'registry.invalid/otter:1', env: [{name: TOKEN, value: CANARY-one}]}
  plan: create
- edit:
    spec:
      containers:
      - {name: main, image: 'registry.invalid/otter:2', env: [{name: TOKEN, value: CANARY-one}]}
  plan: update
- edit:
    spec:
      containers:
      - {name: main, image: 'registry.invalid/otter:2', env: [{name: TOKEN, value: CANARY-two}]}
  plan: replace
