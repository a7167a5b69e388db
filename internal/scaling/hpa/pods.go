package hpa

// CPUOf sorts a workload's pods as the controller would, when a reading of this utilization
// came from readFrom pods. Pods that have stopped since drop out; those that are newly ready are missing.
func CPUOf(replicas, ready, readFrom int, utilization float64) CPU {
	measured := max(1, min(readFrom, ready))
	return CPU{Replicas: replicas, Measured: measured, Missing: max(0, ready-measured), Utilization: utilization}
}
