apiVersion: apps/v1
kind: Deployment
metadata:
  name: sekimori
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: sekimori
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sekimori
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Enough for `drain`, and for the writes that are in progress after it.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sekimori
      containers:
        - name: sekimori
          image: sekimori
          ports:
            - name: agents
              containerPort: 8400
            - name: console
              containerPort: 8401
          startupProbe:
            httpGet: { scheme: HTTPS, port: agents, path: /healthz }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { scheme: HTTPS, port: agents, path: /readyz }
            periodSeconds: 3
            timeoutSeconds: 3
          # Not /healthz, which fails while the database is down. A restart would not mend that.
          livenessProbe:
            tcpSocket: { port: agents }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # Whole folders, since Kubernetes never updates a file that is mounted by `subPath`.
          volumeMounts:
            - { name: config, mountPath: /sekimori/config, readOnly: true }
            - { name: secrets, mountPath: /sekimori/secrets, readOnly: true }
            - { name: tls, mountPath: /sekimori/tls, readOnly: true }
            - { name: state, mountPath: /sekimori/state }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: sekimori }
        # The mode 288 is 0440 in octal.
        - name: secrets
          secret: { secretName: sekimori, defaultMode: 288 }
        - name: tls
          secret: { secretName: sekimori-tls, defaultMode: 288 }
        - name: state
          emptyDir: {}
        - name: tmp
          emptyDir: {}
