# The shop's front end.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
  namespace: shop
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 40
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 60 # café hours
---
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata:
  name: web
  namespace: shop
spec:
  startupSeconds: 45
