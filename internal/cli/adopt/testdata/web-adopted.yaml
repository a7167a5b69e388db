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
  annotations:
    foresail.dev/adoption: '{"version":1,"policy":"web","metrics":[{"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":60}}}],"guard":{"type":"Utilization","averageUtilization":88},"zeroedWindow":true,"addedPolicy":true}'

spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  minReplicas: 2     # one in each zone
  maxReplicas: 40

  # Agreed after the March outage.
  metrics:
    - type: External
      external:
        metric:
          name: desired-replicas
          selector:
            matchLabels:
              policy: web
        target:
          type: AverageValue
          averageValue: "1"
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 88 # a guess
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 0
---
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata:
  name: web
  namespace: shop
spec:
  baseline:
    cpuUtilization: 60
    scaleDownSeconds: 300
---
kind: ConfigMap
apiVersion: v1
metadata: {name: web}
data:
  greeting: >
    hello,
    {{ visitor }}
