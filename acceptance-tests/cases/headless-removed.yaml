about: The server accepts the removal of clusterIP None and ignores it, so it takes a replacement.
steps:
- config:
  - apiVersion: v1
    kind: Service
    metadata: {name: otter}
    spec:
      clusterIP: None
      selector: {app: otter}
      ports:
      - {name: web, port: 80}
  plan: create
- edit: {spec: {clusterIP: null}}
  plan: replace
  says: clusterIP
- edit: {spec: {clusterIP: None}}
  plan: replace
  live: {.spec.clusterIP: None}
