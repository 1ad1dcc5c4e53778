about: Two items with one key, which server-side apply cannot take, are refused with the list's name.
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
          hostAliases:
          - {ip: 192.0.2.1, hostnames: [a]}
          - {ip: 192.0.2.1, hostnames: [b]}
  plan: refused
  says: Merge the items
