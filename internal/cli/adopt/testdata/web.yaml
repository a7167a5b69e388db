# The shop's front end.
apiVersion: apps/v1
kind: Deployment
metadata:   {name: web, namespace: shop}
spec:
    template:
        spec:
            containers:
            -   name: app
                resources: {requests: {cpu: 500m}, limits: {cpu: 1}}
--- # its autoscaler
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler

metadata:
  name: web
  namespace: shop

spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  minReplicas: 2     # one in each zone
  maxReplicas: 40

  # Agreed after the March outage.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 60 # a guess
---
kind: ConfigMap
apiVersion: v1
metadata: {name: web}
data:
  greeting: >
    hello,
    {{ visitor }}
