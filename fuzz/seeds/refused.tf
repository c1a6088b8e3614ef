resource "kubernetes_service_account" "a" {
  labels = { a = b.c["d"].e, a = "%{ if f }${g(h).i}%{ endif }" }
  script = <<-END
    END IF; $${j}
  END
}
