about: A container leaves although another tool applies its resources, since that alone is no valid container.
steps:
- config:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: otter}
    spec:
      selector:
        matchLabels: {app: otter}
      template:
        metadata:
          labels: {app: otter}
        spec:
          containers:
          - {name: main, image: 'registry.invalid/otter:1'}
          - {name: side, image: 'registry.invalid/side:1'}
  plan: create
- kubectl: |-
    apply --server-side --field-manager=tuner -f - <<END
    {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "otter"},
     "spec": {"template": {"spec": {"containers": [{"name": "side", "resources": {"limits": {"cpu": "1"}},
       "securityContext": {"runAsUser": 1, "runAsGroup": 1, "runAsNonRoot": true, "privileged": false,
         "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false}}]}}}}
    END
- edit: {spec: {template: {spec: {containers: [{name: main, image: 'registry.invalid/otter:1'}]}}}}
  plan: update
  live: {'.spec.template.spec.containers[*].name': main}
