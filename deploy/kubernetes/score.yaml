# Pod n scores shard n modulo SHARDS, so twice SHARDS replicas give each shard a standby.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: asound-score }
spec:
  replicas: 4
  serviceName: asound-score
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: asound, role: score }
  template:
    metadata:
      labels: { app: asound, role: score }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: asound, role: score }
      containers:
        - name: worker
          image: asound-stream
          command: [sh, -c, 'exec asound worker --role score --shard "$((${POD##*-} % SHARDS))/$SHARDS"']
          env:
            - name: POD
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          resources:
            requests: { cpu: "1", memory: 4Gi }
            limits: { memory: 4Gi }
---
apiVersion: v1
kind: Service
metadata: { name: asound-score }
spec:
  clusterIP: None
  selector: { app: asound, role: score }
  ports:
    - { name: metrics, port: 9464 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: asound-score }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: asound, role: score }
