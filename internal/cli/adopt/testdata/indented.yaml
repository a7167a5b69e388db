---
# head
apiVersion: "autoscaling/v2"   # version
kind: HorizontalPodAutoscaler
metadata:
    name: web  # name
    labels:
        app: web
    # foot of metadata
spec:
    scaleTargetRef:
        kind: Deployment
        name: web
    metrics:
    # cpu first
    -   type: Resource
        resource:
            name: cpu
            target:
                type: Utilization
                # why 60
                averageUtilization: 60
    #- type: Resource
    #  resource: {name: memory}
    maxReplicas: 9
    # behavior: later
# the end
