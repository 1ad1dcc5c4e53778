# One node needs no network daemon, but kind insists on a manifest with an object in it.
apiVersion: v1
kind: ConfigMap
metadata: {name: static-cni, namespace: kube-system}
