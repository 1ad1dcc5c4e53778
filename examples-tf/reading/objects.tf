data "kube_objects" "front" {
  api_version    = "v1"
  kind           = "Service"
  namespace      = kube_manifest.web.namespace
  label_selector = "tier=front"
}

output "services" {
  value = [for service in data.kube_objects.front.objects : service.metadata.name]
}
