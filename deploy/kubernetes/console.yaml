# kubectl port-forward service/asound-console 8642, or put an ingress with TLS in front of it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: asound-console
  labels: { role: console } # which keeps pod.yaml off it
spec:
  replicas: 1
  selector:
    matchLabels: { app: asound, role: console }
  template:
    metadata:
      labels: { app: asound, role: console }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      volumes:
        - { name: kernels, emptyDir: {} }
      containers:
        - name: console
          image: asound-stream
          args: [serve, --listen, "0.0.0.0:8642"]
          envFrom:
            - configMapRef: { name: asound }
          env:
            - { name: ASOUND_REDIS, valueFrom: { secretKeyRef: { name: asound, key: ASOUND_REDIS } } }
            - { name: ASOUND_TOKEN, valueFrom: { secretKeyRef: { name: asound, key: ASOUND_TOKEN } } }
          ports:
            - { name: http, containerPort: 8642 }
          readinessProbe: # it answers once the state is loaded
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources: # it holds every stint, as a scorer does
            requests: { cpu: 250m, memory: 4Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: kernels, mountPath: /home/asound/.cache }
---
apiVersion: v1
kind: Service
metadata: { name: asound-console }
spec:
  selector: { app: asound, role: console }
  ports:
    - { name: http, port: 8642 }
