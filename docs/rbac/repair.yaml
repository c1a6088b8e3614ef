# For `preapply repair`, on top of check.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preapply-repair
rules:
  # Creating ahead.
  - apiGroups: [""]
    resources: [namespaces, serviceaccounts]
    verbs: [create]
  # The automount-mismatch rule.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [patch]
