# One topic into one board. Replicas beyond the topic's partitions stand by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: duelrank-consumer
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: consumer }
  template:
    metadata:
      labels: { app.kubernetes.io/component: consumer }
    spec:
      containers:
        - name: duelrank
          args: [consume]
          envFrom:
            - configMapRef: { name: duelrank-kafka }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: duelrank-consumer
spec:
  clusterIP: None # only for Prometheus to find the replicas
  publishNotReadyAddresses: true # also while Redis is down
  selector: { app.kubernetes.io/component: consumer }
  ports:
    - { name: http, port: 8000, targetPort: http }
