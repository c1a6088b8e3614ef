# What `apply` reads to say why a step fails. Beside it, the identity needs all that the apply itself does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preapply-apply
rules:
  - apiGroups: [""]
    resources: [events, persistentvolumeclaims, pods, replicationcontrollers, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  # Only for --logs.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
