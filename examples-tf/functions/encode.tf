output "yaml" {
  value = provider::kube::encode([
    { apiVersion = "v1", kind = "ServiceAccount", metadata = { name = "one" } },
    { apiVersion = "v1", kind = "ServiceAccount", metadata = { name = "two" } },
  ])
}
