package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// NameFor is the name of a policy's own checkpoint. The suffix leaves the policy's name free for a seed.
func NameFor(policy string) string { return policy + "-state" }

// Why a checkpoint cannot be opened.
var (
	ErrCorrupt = errors.New("the checkpoint is corrupt")
	ErrNewer   = errors.New("the checkpoint was written by a newer Foresail")
)

// Seal wraps state from engine.Save in a PolicyCheckpoint.
func Seal(name string, algorithm v1alpha1.Algorithm, state []byte, now time.Time) *v1alpha1.PolicyCheckpoint {
	return &v1alpha1.PolicyCheckpoint{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "PolicyCheckpoint"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1alpha1.PolicyCheckpointSpec{
			Format: Format, Algorithm: algorithm, SavedAt: metav1.NewTime(now),
			Checksum: checksum(state), State: state,
		},
	}
}

// Open checks a PolicyCheckpoint and returns its state.
func Open(sealed *v1alpha1.PolicyCheckpoint) ([]byte, error) {
	if sealed.Spec.Format > Format {
		return nil, fmt.Errorf("%w: its format is %d, and this version reads up to %d", ErrNewer, sealed.Spec.Format, Format)
	}
	if checksum(sealed.Spec.State) != sealed.Spec.Checksum {
		return nil, fmt.Errorf("%w: its checksum does not match", ErrCorrupt)
	}
	return sealed.Spec.State, nil
}

func checksum(state []byte) string {
	sum := sha256.Sum256(state)
	return hex.EncodeToString(sum[:])
}
