about: Terraform normalises strings to NFC. A hand edit to decomposed text is still found and repaired.
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: ledger}
    data: {word: "caf\u00e9", lines: "a\r\nb \n\n", empty: ''}
  plan: create
- kubectl: patch configmap ledger -p '{"data":{"word":"the\u0301"}}'
- plan: update
  live: {.data.word: "caf\u00e9"}
