resource "kube_bundle" "shop" {
  namespace    = var.namespace
  manifests_wo = templatefile("${path.module}/shop.yaml", { image = var.image })

  ignore_fields = ["Deployment/shop:spec.replicas"]

  wait {
    rollout = true
  }
}
