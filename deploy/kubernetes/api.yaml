# The API and the page. Replicas read published rankings, and fit nothing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: duelrank-api
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: api }
  template:
    metadata:
      labels: { app.kubernetes.io/component: api }
    spec:
      containers:
        - name: duelrank
          args: [api]
          env:
            - name: DUELRANK_TOKEN
              valueFrom:
                secretKeyRef: { name: duelrank, key: token }
            - name: DUELRANK_VOTE_TOKEN
              valueFrom:
                secretKeyRef: { name: duelrank, key: vote-token, optional: true }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: duelrank-api
spec:
  selector: { app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 8000, targetPort: http }
---
apiVersion: v1
kind: Service
metadata:
  name: duelrank-api-replicas
spec:
  clusterIP: None # only for Prometheus to find the replicas
  publishNotReadyAddresses: true # also while Redis is down
  selector: { app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 8000, targetPort: http }
