about: A Job's completions end as a fresh create would set them, and dropping the default replaces nothing.
steps:
- config:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: otter}
    spec:
      suspend: true
      completions: 1
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: 'registry.invalid/otter:1'}
  plan: create
- edit: {spec: {completions: null}}
  plan: update
  respelled: true
  live: {.spec.completions: '1'}
- edit: {spec: {parallelism: 2}}
  plan: replace
  live: {.spec.completions: ''}
