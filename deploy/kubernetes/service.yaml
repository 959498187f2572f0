apiVersion: v1
kind: Service
metadata:
  name: sekimori
spec:
  selector:
    app.kubernetes.io/name: sekimori
  ports:
    - { name: agents, port: 8400, targetPort: agents, appProtocol: https }
    - { name: console, port: 8401, targetPort: console, appProtocol: https }
