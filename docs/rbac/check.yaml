# For `preapply check`. Add `get` on every other kind that the configuration manages.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preapply-check
rules:
  - apiGroups: [""]
    resources: [namespaces, serviceaccounts]
    verbs: [get]
