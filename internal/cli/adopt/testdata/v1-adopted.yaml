apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
  annotations:
    foresail.dev/adoption: '{"version":1,"policy":"web","metrics":[{"type":"Pods","pods":{"metric":{"name":"rps"},"target":{"type":"AverageValue","averageValue":"10"}}},{"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":50}}}],"guard":{"type":"Utilization","averageUtilization":88},"addedPolicy":true,"from":{"apiVersion":"autoscaling/v1","metrics":50,"annotations":{"autoscaling.alpha.kubernetes.io/metrics":"[{\"type\":\"Pods\",\"pods\":{\"metricName\":\"rps\",\"targetAverageValue\":\"10\"}}]"}}}'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics: # a guess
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
  - type: Pods
    pods:
      metric:
        name: rps
      target:
        type: AverageValue
        averageValue: "10"
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 88
  maxReplicas: 40
---
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata:
  name: web
spec:
  baseline:
    cpuUtilization: 50
    scaleDownSeconds: 300
