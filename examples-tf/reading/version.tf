data "kube_server_version" "cluster" {}

output "has_sidecars" {
  value = tonumber(data.kube_server_version.cluster.minor) >= 29
}
