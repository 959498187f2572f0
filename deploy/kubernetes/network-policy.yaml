# Anyone may reach the agents' port. The console is only for namespaces with the label below, such as those of your
# ingress and of Prometheus, so that agents cannot reach the place where their calls are approved.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sekimori
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sekimori
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: agents
    - ports:
        - port: console
      from:
        - namespaceSelector:
            matchLabels:
              sekimori-console: allowed
