apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sekimori
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: sekimori
