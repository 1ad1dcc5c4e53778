about: An expression that the platform adds to a webhook's namespaceSelector is no drift; losing one of ours is.
steps:
- config:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: SCENARIO}
    webhooks:
    - name: check.zoo.example
      admissionReviewVersions: [v1]
      sideEffects: None
      failurePolicy: Ignore
      clientConfig: {url: 'https://hook.invalid/'}
      namespaceSelector:
        matchExpressions:
        - {key: checked, operator: Exists}
  plan: create
- kubectl: >-
    patch validatingwebhookconfiguration/SCENARIO --field-manager=admissionsenforcer --type=json
    -p '[{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-",
    "value": {"key": "control-plane", "operator": "DoesNotExist"}}]'
- plan: none
- kubectl: >-
    patch validatingwebhookconfiguration/SCENARIO --field-manager=admissionsenforcer --type=json
    -p '[{"op": "remove", "path": "/webhooks/0/namespaceSelector/matchExpressions/0"}]'
- plan: update
  live: {'.webhooks[0].namespaceSelector.matchExpressions[0].key': checked}
