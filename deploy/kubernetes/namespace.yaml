# Keep agents out of this namespace: whoever can run a pod in it can read its secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: sekimori
  labels:
    pod-security.kubernetes.io/enforce: restricted
