apiVersion: apps/v1
kind: Deployment
metadata: { name: asound-ingest }
spec:
  replicas: 2 # those beyond the partitions of the events topic stand by
  selector:
    matchLabels: { app: asound, role: ingest }
  template:
    metadata:
      labels: { app: asound, role: ingest }
    spec:
      containers:
        - name: worker
          image: asound-stream
          args: [worker, --role, ingest]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 1Gi }
