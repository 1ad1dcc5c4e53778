about: The dual-stack policy that a Service got for having no selector goes when it gains one.
steps:
- config:
  - apiVersion: v1
    kind: Service
    metadata: {name: otter}
    spec: {clusterIP: None}
  plan: create
- edit: {spec: {selector: {app: otter}}}
  plan: update
  live: {.spec.ipFamilyPolicy: SingleStack}
- edit: {spec: {selector: null}}
  plan: update
