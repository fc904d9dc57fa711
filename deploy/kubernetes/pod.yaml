# What the three roles share. kustomization.yaml merges it into each Deployment.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service named duelrank would overwrite DUELRANK_PORT.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: tmp, emptyDir: {} }
      containers:
        - name: duelrank
          image: duelrank
          env:
            - name: DUELRANK_STORE # a secret, since the address may hold a password
              valueFrom:
                secretKeyRef: { name: duelrank, key: store }
          ports:
            - { name: http, containerPort: 8000 }
          # Liveness ignores the store, so that an outage of Redis restarts nothing.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
