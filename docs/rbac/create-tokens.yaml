# For `preapply repair --create-tokens`, on top of repair.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preapply-create-tokens
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get]
