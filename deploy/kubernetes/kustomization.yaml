# kubectl create secret generic asound --from-env-file=secrets.env
#   (ASOUND_REDIS, the console's ASOUND_TOKEN, and ASOUND_KAFKA_PASSWORD if Kafka needs one)
# kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [console.yaml, ingest.yaml, notify.yaml, score.yaml]
patches:
  - path: pod.yaml
    target: { kind: Deployment|StatefulSet, labelSelector: role!=console }
images:
  - { name: asound-stream, newName: asound-stream, newTag: 0.1.0 }
configMapGenerator:
  - name: asound
    literals:
      - ASOUND_KAFKA=kafka:9092
      - ASOUND_METRICS=0.0.0.0:9464
      - SHARDS=2 # score.yaml needs twice as many replicas
