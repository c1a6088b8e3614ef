# The least for `preapply wait NAMESPACE`, which then polls. A RoleBinding in the namespace will do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preapply-wait
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [default] # Or the name given to --service-account.
    verbs: [get]
