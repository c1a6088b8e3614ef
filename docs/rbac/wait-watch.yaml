# Lets `preapply wait` watch instead of polling, and take --all or --selector. On top of wait.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preapply-wait-watch
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [default] # Or the name given to --service-account.
    verbs: [list, watch]
