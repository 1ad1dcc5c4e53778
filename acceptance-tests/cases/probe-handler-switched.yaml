about: Another manager has a field of the old handler. The switch is still an update.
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
          - name: main
            image: registry.invalid/otter:1
            readinessProbe:
              httpGet: {port: 80}
  plan: create
- kubectl: >-
    patch deployment otter --type=json -p
    '[{"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/path","value":"/theirs"}]'
- edit:
    spec:
      template:
        spec:
          containers:
          - name: main
            image: registry.invalid/otter:1
            readinessProbe:
              tcpSocket: {port: 80}
  plan: update
  live: {'.spec.template.spec.containers[0].readinessProbe.httpGet': '', '.spec.template.spec.containers[0].readinessProbe.tcpSocket.port': '80'}
