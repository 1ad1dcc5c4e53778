about: An ignored field is written at creation only; the injected value survives updates.
steps:
- config:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: heron-SCENARIO}
    webhooks:
    - name: heron.zoo.example
      admissionReviewVersions: [v1]
      sideEffects: None
      failurePolicy: Ignore
      timeoutSeconds: 5
      clientConfig: {caBundle: Cg==, url: 'https://127.0.0.1:1/'}
      rules:
      - apiGroups: [never.example]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [nothings]
  plan: create
  options:
    ignore_fields: ['webhooks[*].clientConfig.caBundle']
- {kubectl: 'patch validatingwebhookconfiguration heron-SCENARIO --field-manager=injector --type=json -p ''[{"op":"replace","path":"/webhooks/0/clientConfig/caBundle","value":"aW5qZWN0ZWQ="}]'''}
- plan: none
  options:
    ignore_fields: ['webhooks[*].clientConfig.caBundle']
- config:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: heron-SCENARIO}
    webhooks:
    - name: heron.zoo.example
      admissionReviewVersions: [v1]
      sideEffects: None
      failurePolicy: Ignore
      timeoutSeconds: 7
      clientConfig: {caBundle: Cg==, url: 'https://127.0.0.1:1/'}
      rules:
      - apiGroups: [never.example]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [nothings]
  plan: update
  live: {'.webhooks[0].clientConfig.caBundle': aW5qZWN0ZWQ=}
  options:
    ignore_fields: ['webhooks[*].clientConfig.caBundle']
