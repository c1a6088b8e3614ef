# For `preapply wait --with-token`, on top of wait.yaml. It exposes every Secret where it is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preapply-wait-token
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
