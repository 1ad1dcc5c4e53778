about: A removed ipFamilyPolicy, and a clusterIP that turns from None to empty, take effect.
steps:
- config:
  - apiVersion: v1
    kind: Service
    metadata: {name: otter}
    spec:
      clusterIP: None
      ipFamilyPolicy: PreferDualStack
      selector: {app: otter}
      ports:
      - {port: 80}
  plan: create
- edit: {spec: {ipFamilyPolicy: null}}
  plan: update
  live: {.spec.ipFamilyPolicy: SingleStack}
- edit: {spec: {clusterIP: ''}}
  plan: replace
