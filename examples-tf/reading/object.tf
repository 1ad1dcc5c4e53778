data "kube_object" "web" {
  api_version = "v1"
  kind        = "Service"
  name        = kube_manifest.web.name
  namespace   = kube_manifest.web.namespace

  # For a load balancer, wait for "status.loadBalancer.ingress[0].ip".
  wait {
    fields = { "spec.clusterIP" = "*" }
  }
}

output "address" {
  value = data.kube_object.web.object.spec.clusterIP
}
