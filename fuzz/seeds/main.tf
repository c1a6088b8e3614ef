locals { name = "a-${var.suffix}" }
provider "kubernetes" {
  alias = "east"
}
moved {
  from = kubernetes_pod.old["é"]
  to   = kubernetes_pod.web
}
resource "kubernetes_pod" "web" {
  provider   = kubernetes.east
  depends_on = [kubernetes_service_account.app]
  metadata { name = kubernetes_service_account.app.default_secret_name }
  spec {
    hostname = <<-EOT
      ${local.name}
    EOT
  }
  lifecycle { ignore_changes = ["metadata[0].labels"] }
}
resource "kubernetes_service_account" "app" {
  /* a comment */
}
