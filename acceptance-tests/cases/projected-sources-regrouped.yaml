about: One projected source that lists two projections means two sources; splitting it by hand changes nothing, so the Job
  is not replaced.
steps:
- config:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: 'registry.invalid/migrate:1'}
          volumes:
          - name: v
            projected:
              sources:
              - secret: {name: keys}
                configMap: {name: settings}
  plan: create
- config:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: 'registry.invalid/migrate:1'}
          volumes:
          - name: v
            projected:
              sources:
              - secret: {name: keys}
              - configMap: {name: settings}
  plan: update
  respelled: true
  live: {'.spec.template.spec.volumes[0].projected.sources[1].configMap.name': settings}
