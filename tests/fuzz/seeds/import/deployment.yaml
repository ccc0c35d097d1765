apiVersion: v1
kind: Service
metadata: {name: web}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: app
          resources:
            requests: {cpu: 500m}
            limits: {cpu: 1.1, memory: 1G}
        - name: proxy
          resources:
            limits: {cpu: "5m", memory: 64Mi}
