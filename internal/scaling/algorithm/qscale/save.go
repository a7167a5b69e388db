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

type saved struct {
	Format              int
	State               agentState
	Learner, Forecaster []byte
}

// MarshalBinary implements policy.Algorithm.
func (a *Agent) MarshalBinary() ([]byte, error) {
	values, valuesErr := a.learner.MarshalBinary()
	forecaster, forecasterErr := a.forecaster.MarshalBinary()
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(&saved{format, a.state, values, forecaster})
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
	var from saved
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&from); err != nil {
		return err
	}
	if from.Format != format {
		return fmt.Errorf("it has format %d, and this version reads %d", from.Format, format)
	}
	if from.State.Source == nil {
		return errors.New("it has no random generator")
	}
	for _, kind := range from.State.Record {
		if len(kind.Frames) > shelfSize || !(kind.Count >= 0) || math.IsInf(kind.Count, 0) {
			return errors.New("its record of traffic is damaged")
		}
	}
	a.state = from.State
	return cmp.Or(a.learner.UnmarshalBinary(from.Learner), a.forecaster.UnmarshalBinary(from.Forecaster))
}

// frames are saved a field at a time, since like values side by side compress well.
type frames []frame

const frameFields = 9

func (f *frame) fields() [frameFields]*ratio {
	return [...]*ratio{&f.Context.Median, &f.Context.Tail, &f.Context.High, &f.Next.Median, &f.Next.Tail, &f.Next.High, &f.Peak, &f.AtLead, &f.Drift}
}

func (f frames) MarshalBinary() ([]byte, error) {
	planes := make([]byte, frameFields*len(f))
	for i := range f {
		for plane, field := range f[i].fields() {
			planes[plane*len(f)+i] = byte(*field)
		}
	}
	return planes, nil
}

func (f *frames) UnmarshalBinary(planes []byte) error {
	if len(planes)%frameFields != 0 {
		return errors.New("its record of traffic is cut short")
	}
	read := make(frames, len(planes)/frameFields)
	for i := range read {
		for plane, field := range read[i].fields() {
			*field = ratio(planes[plane*len(read)+i])
		}
	}
	*f = read
	return nil
}
