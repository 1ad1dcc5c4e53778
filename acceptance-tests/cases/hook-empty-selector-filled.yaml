about: 'The platform fills in a hook''s namespaceSelector: {} after every write; the plan must still settle.'
steps:
- config:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: hook-SCENARIO}
    webhooks:
    - name: check.zoo.example
      admissionReviewVersions: [v1]
      sideEffects: None
      failurePolicy: Ignore
      clientConfig: {url: 'https://127.0.0.1:1/'}
      namespaceSelector: {}
  plan: create
- {kubectl: 'patch validatingwebhookconfiguration/hook-SCENARIO --type=json -p ''[{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions",
    "value": [{"key": "platform.example/managed", "operator": "DoesNotExist"}]}]'' --field-manager=enforcer'}
- {plan: none}
