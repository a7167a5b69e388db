package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const kindLimitRange = "LimitRange"

// LimitRanges reads those in the file or beside it that would land in a namespace.
func (f *File) LimitRanges(namespace string) ([]corev1.LimitRange, error) {
	var ranges []corev1.LimitRange
	for _, object := range slices.Concat(f.Objects, f.Beside) {
		if object.Kind != kindLimitRange || !object.InNamespace(namespace) {
			continue
		}
		var one corev1.LimitRange
		if err := object.Decode(&one); err != nil {
			return nil, object.fail(err)
		}
		ranges = append(ranges, one)
	}
	return ranges, nil
}
