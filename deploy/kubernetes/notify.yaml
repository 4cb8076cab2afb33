apiVersion: apps/v1
kind: Deployment
metadata: { name: asound-notify }
spec:
  replicas: 2 # one sends, and the other stands by
  selector:
    matchLabels: { app: asound, role: notify }
  template:
    metadata:
      labels: { app: asound, role: notify }
    spec:
      containers:
        - name: worker
          image: asound-stream
          args: [worker, --role, notify]
          resources:
            requests: { cpu: 100m, memory: 512Mi }
            limits: { memory: 1Gi }
