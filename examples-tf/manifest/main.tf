resource "kube_manifest" "settings" {
  namespace = var.namespace

  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings" }
    data       = { workers = 4 }
  }
}

resource "kube_manifest" "migrate" {
  namespace = var.namespace

  manifest = <<-YAML
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: migrate
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: main
            image: ${var.image}
            command: [sh, -c, "echo $workers"]
            envFrom:
            - configMapRef: {name: ${kube_manifest.settings.name}}
  YAML

  wait {
    rollout = true
  }
}
