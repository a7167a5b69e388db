package engine

import (
	"bytes"
	"compress/flate"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/service"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

const storedFormat = state.Format

// largestState bounds what a saved state may inflate to, at many times any real one.
const largestState = 4 << 20

// ErrStateMismatch means that saved state is sound but was learned under other settings.
var ErrStateMismatch = errors.New("the saved state does not fit this policy")

// saved is the stored form: this, in gob, deflated.
type saved struct {
	Format    int
	Algorithm v1alpha1.Algorithm
	Load      settings.LoadKind
	Queries   uint64
	Memory    memory
	Learned   []byte
}

// Save returns everything learned, compressed, in storedFormat.
func (e *Engine) Save() ([]byte, error) {
	learned, err := e.algorithm.MarshalBinary()
	if err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	deflater, err := flate.NewWriter(&buffer, flate.DefaultCompression)
	if err != nil {
		return nil, err
	}
	state := saved{storedFormat, e.settings.Algorithm, e.settings.LoadKind(), e.settings.Queries, e.memory, learned}
	if err := errors.Join(gob.NewEncoder(deflater).Encode(&state), deflater.Close()); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

// Restore resumes from what Save wrote. On an error the engine is unchanged.
func (e *Engine) Restore(data []byte) error {
	state, err := decodeState(data)
	if err != nil {
		return err
	}
	if state.Load != e.settings.LoadKind() {
		return mismatch(state.Load, e.settings.LoadKind())
	}
	if err := e.adopt(state); err != nil {
		return err
	}
	if state.Queries != e.settings.Queries {
		e.model().Transplant()
		e.Learned = 0
	}
	return nil
}

func mismatch(learned, wanted settings.LoadKind) error {
	return fmt.Errorf("%w: it was learned on %s, and the policy measures %s", ErrStateMismatch, learned, wanted)
}

func decodeState(data []byte) (*saved, error) {
	var state saved
	if err := gob.NewDecoder(io.LimitReader(flate.NewReader(bytes.NewReader(data)), largestState)).Decode(&state); err != nil {
		return nil, fmt.Errorf("the saved state cannot be read: %w", err)
	}
	if state.Format != storedFormat {
		return nil, fmt.Errorf("the saved state has format %d, and this version reads %d", state.Format, storedFormat)
	}
	// gob leaves out a model that has learned nothing.
	if state.Load.Requests && state.Memory.Objective == nil {
		state.Memory.Objective = &service.Objective{}
	} else if !state.Load.Requests && state.Memory.CPUOnly == nil {
		state.Memory.CPUOnly = &service.CPUOnly{}
	}
	return &state, nil
}

func (e *Engine) adopt(state *saved) (err error) {
	if state.Algorithm != e.settings.Algorithm {
		return fmt.Errorf("%w: it was learned by %s, and the policy uses %s", ErrStateMismatch, state.Algorithm, e.settings.Algorithm)
	}
	algorithm := e.algorithm
	if e.rebuild != nil {
		if algorithm, err = e.rebuild(&e.settings); err != nil {
			return err
		}
	}
	if err := algorithm.UnmarshalBinary(state.Learned); err != nil {
		if errors.Is(err, policy.ErrOtherSettings) {
			return fmt.Errorf("%w: %w", ErrStateMismatch, err)
		}
		return fmt.Errorf("the saved state cannot be read: %w", err)
	}
	e.algorithm, e.memory = algorithm, state.Memory
	return nil
}
