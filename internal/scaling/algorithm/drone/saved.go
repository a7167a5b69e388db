package drone

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

const savedFormat = 1

type saved struct {
	Format            int
	Context           v1alpha1.DroneContext
	MaxCPU, MaxMemory float64
	Filter            []byte
	Round             round
	Points            []point
	Misses            misses
	Downhold          downhold
}

// MarshalBinary implements policy.Algorithm.
func (d *Drone) MarshalBinary() ([]byte, error) {
	filter, err := d.filter.MarshalBinary()
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	err = gob.NewEncoder(&data).Encode(saved{
		Format: savedFormat, Context: d.context, MaxCPU: d.goal.maxCPU, MaxMemory: d.goal.maxMemory,
		Filter: filter, Round: d.round, Points: d.memory.points, Misses: d.misses, Downhold: d.downhold,
	})
	return data.Bytes(), err
}

// UnmarshalBinary implements policy.Algorithm. From state saved under other settings it keeps what still holds.
// On an error the Drone is unchanged.
func (d *Drone) UnmarshalBinary(data []byte) error {
	var state saved
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&state); err != nil {
		return fmt.Errorf("restoring drone: %w", err)
	}
	if state.Format != savedFormat || len(state.Points) > window {
		return fmt.Errorf("restoring drone: the state has format %d and %d points; want format %d and at most %d",
			state.Format, len(state.Points), savedFormat, window)
	}
	restored := Drone{goal: d.goal, context: d.context, memory: newMemory(), misses: state.Misses, downhold: state.Downhold}
	if state.Misses.Total == 0 {
		restored.misses = newMisses()
	}
	restored.memory.points = state.Points
	if state.MaxCPU == d.goal.maxCPU && state.MaxMemory == d.goal.maxMemory {
		restored.round = state.Round
	}
	var err error
	if restored.filter, err = filterOf(d.context); err == nil && state.Context == d.context {
		err = restored.filter.UnmarshalBinary(state.Filter)
	}
	if err := errors.Join(err, restored.memory.fit()); err != nil {
		return fmt.Errorf("restoring drone: %w", err)
	}
	*d = restored
	return nil
}
