about: A policy that refuses an update is not immutability, and the change stays pending.
setup:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: freeze-SCENARIO}
  spec:
    matchConstraints:
      objectSelector:
        matchLabels: {zoo.example/guard: SCENARIO}
      resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [configmaps]
    validations:
    - {expression: object.data == oldObject.data, message: changes are frozen}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: freeze-SCENARIO}
  spec:
    policyName: freeze-SCENARIO
    validationActions: [Deny]
steps:
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ledger
      labels: {zoo.example/guard: SCENARIO}
    data: {level: low}
  plan: create
- until:
    kubectl: patch configmap ledger --dry-run=server -p '{"data":{"level":"probe"}}'
    says: changes are frozen
- config:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ledger
      labels: {zoo.example/guard: SCENARIO}
    data: {level: high}
  plan: refused
  says: changes are frozen
- {kubectl: delete validatingadmissionpolicybinding freeze-SCENARIO}
- until:
    kubectl: patch configmap ledger --dry-run=server -p '{"data":{"level":"probe"}}'
    says: ledger patched
- plan: update
  live: {.data.level: high}
