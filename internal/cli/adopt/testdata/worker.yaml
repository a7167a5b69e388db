# Sends the order confirmations.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  namespace: shop

spec:
  scaleTargetRef: { name: worker }
  maxReplicaCount: 30   # the mail server's limit

  triggers:
    # Ready messages only.
    - type: rabbitmq
      metadata:
        queueName: orders
        mode: QueueLength
        value: '20' # a guess
      authenticationRef:
        name: rabbitmq
