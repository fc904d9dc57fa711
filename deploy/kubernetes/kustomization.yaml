# Bring your own Redis and Kafka, and create the Secret first. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [api.yaml, scheduler.yaml, consumer.yaml]

patches:
  - path: pod.yaml
    target: { kind: Deployment }

labels:
  - pairs: { app.kubernetes.io/name: duelrank }
    includeSelectors: true

# No image is published: build deploy/Dockerfile, push it, and name it here.
images:
  - { name: duelrank, newName: registry.example.com/duelrank, newTag: 0.1.0 }

configMapGenerator:
  - name: duelrank-kafka
    literals:
      - DUELRANK_BROKERS=kafka:9092
      - DUELRANK_TOPIC=comparisons
      - DUELRANK_BOARD=main
