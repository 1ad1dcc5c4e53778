resource "kube_manifest" "web" {
  namespace = var.namespace

  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "web", labels = { tier = "front" } }
    spec       = { ports = [{ port = 80 }] }
  }
}
