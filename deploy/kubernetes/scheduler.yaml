# Schedulers share the boards by lease, and take over each other's. Memory grows with tallies.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: duelrank-scheduler
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: scheduler }
  template:
    metadata:
      labels: { app.kubernetes.io/component: scheduler }
    spec:
      containers:
        - name: duelrank
          args: [schedule]
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: duelrank-scheduler
spec:
  clusterIP: None # only for Prometheus to find the replicas
  publishNotReadyAddresses: true # also while Redis is down
  selector: { app.kubernetes.io/component: scheduler }
  ports:
    - { name: http, port: 8000, targetPort: http }
