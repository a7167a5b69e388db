---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: policycheckpoints.foresail.dev
spec:
  group: foresail.dev
  names:
    categories:
    - foresail
    kind: PolicyCheckpoint
    listKind: PolicyCheckpointList
    plural: policycheckpoints
    singular: policycheckpoint
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.algorithm
      name: Algorithm
      type: string
    - jsonPath: .spec.format
      name: Format
      type: integer
    - jsonPath: .spec.savedAt
      name: Saved
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PolicyCheckpoint holds what a ScalingPolicy has learned.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: PolicyCheckpointSpec is the saved state and what it belongs
              to.
            properties:
              algorithm:
                description: Algorithm names a way to choose the replica count.
                enum:
                - bandit
                - qlearning
                - dqn
                - drone
                type: string
              checksum:
                description: Checksum is the SHA-256 of State, in hex.
                type: string
              format:
                description: Format is the version of State's encoding.
                format: int32
                type: integer
              origin:
                description: Origin says what the state was learned on. It is absent
                  from a checkpoint that is only a seed.
                properties:
                  badMatched:
                    description: BadMatched is a digest of the query for bad requests,
                      once that has matched a series.
                    type: string
                  lastPod:
                    description: LastPod describes the workload's pods, for when it
                      has none.
                    properties:
                      cpuRequest:
                        description: CPURequest is in cores, and MemoryRequest in
                          bytes.
                        type: number
                      memoryRequest:
                        type: number
                      startupSeconds:
                        description: StartupSeconds is the time from creation to Ready.
                        type: number
                    type: object
                  policyUID:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                  reset:
                    description: Reset is the value of the policy's reset annotation
                      when the state was begun.
                    type: string
                  seededFrom:
                    description: SeededFrom is the spec.seedFrom that the state has
                      taken in.
                    type: string
                  wantsHistory:
                    description: WantsHistory is true until a warm start has finished.
                    type: boolean
                  workloadUID:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - policyUID
                type: object
              savedAt:
                format: date-time
                type: string
              state:
                format: byte
                type: string
            required:
            - algorithm
            - checksum
            - format
            - savedAt
            - state
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
