resource "kube_manifest" "each" {
  for_each = provider::kube::decode(file("${path.module}/objects.yaml"))

  namespace = var.namespace
  manifest  = each.value
}
