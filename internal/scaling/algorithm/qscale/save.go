package qscale

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
)

// format is the version of what MarshalBinary writes. Changing the states or the actions needs a new one.
const format = 1

// MarshalBinary implements policy.Algorithm.
func (a *Agent) MarshalBinary() ([]byte, error) {
	values, valuesErr := a.learner.MarshalBinary()
	forecaster, forecasterErr := a.forecaster.MarshalBinary()
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(savedV1{format, a.state.stored(), values, forecaster})
	return data.Bytes(), errors.Join(valuesErr, forecasterErr, err)
}

// UnmarshalBinary implements policy.Algorithm. On an error the agent is unchanged.
func (a *Agent) UnmarshalBinary(data []byte) error {
	restored := newAgent(a.newLearner, nil)
	if err := restored.read(data); err != nil {
		return fmt.Errorf("reading a saved Q-learning agent: %w", err)
	}
	restored.frozen = a.frozen
	*a = *restored
	return nil
}

func (a *Agent) read(data []byte) error {
	var from savedV1
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&from); err != nil {
		return err
	}
	if from.Format != format {
		return fmt.Errorf("it has format %d, and this version reads %d", from.Format, format)
	}
	state := from.State.live()
	if state.source == nil {
		return errors.New("it has no random generator")
	}
	for _, kind := range state.replay {
		if len(kind.frames) > reservoirSize || !(kind.count >= 0) || math.IsInf(kind.count, 0) {
			return errors.New("its record of traffic is damaged")
		}
	}
	a.state = state
	return cmp.Or(a.learner.UnmarshalBinary(from.Learner), a.forecaster.UnmarshalBinary(from.Forecaster))
}
