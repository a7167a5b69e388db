package qagent

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The first byte of a saved agent says what it is. A new layout takes a new number.
const (
	tabularFormat byte = 1
	dqnFormat     byte = 2
)

// MarshalBinary saves the agent, its configuration and its random generator included.
func (t *Tabular) MarshalBinary() ([]byte, error) { return encode(tabularFormat, t.state.stored()) }

// UnmarshalBinary replaces the agent with a saved one. On an error the agent is unchanged.
func (t *Tabular) UnmarshalBinary(saved []byte) error {
	var stored tabularV1
	err := decode(tabularFormat, saved, &stored)
	restored := Tabular{stored.live()}
	if err == nil {
		err = restored.checkRestored()
	}
	if err != nil {
		return fmt.Errorf("qagent: cannot restore a Tabular: %w", err)
	}
	*t = restored
	return nil
}

func (t *Tabular) checkRestored() error {
	s := &t.state
	if err := s.config.check(); err != nil {
		return err
	}
	cells := s.config.States * s.config.Actions
	if len(s.table) != cells || len(s.counts) != cells || s.explorer.source == nil || s.config.Memory < 1 {
		return errors.New("its parts do not fit its configuration")
	}
	if !finite(s.table) || !finite(s.counts) || slices.Min(s.counts) < 0 {
		return errors.New("its table holds a number that learning cannot produce")
	}
	return s.model.check(s.config.Memory, t.checkStep)
}

// MarshalBinary saves the agent, its configuration, replay buffer and random generator included.
func (d *DQN) MarshalBinary() ([]byte, error) {
	online, onlineErr := d.online.MarshalBinary()
	frozen, frozenErr := d.target.MarshalBinary()
	adam, adamErr := d.adam.MarshalBinary()
	if err := errors.Join(onlineErr, frozenErr, adamErr); err != nil {
		return nil, err
	}
	return encode(dqnFormat, savedDQNV1{d.state.stored(), online, frozen, adam})
}

// UnmarshalBinary replaces the agent with a saved one. On an error the agent is unchanged.
func (d *DQN) UnmarshalBinary(saved []byte) error {
	restored, err := restoreDQN(saved)
	if err != nil {
		return fmt.Errorf("qagent: cannot restore a DQN: %w", err)
	}
	*d = *restored
	return nil
}

func restoreDQN(data []byte) (*DQN, error) {
	var saved savedDQNV1
	if err := decode(dqnFormat, data, &saved); err != nil {
		return nil, err
	}
	state := saved.State.live()
	d, err := NewDQN(state.config)
	if err != nil {
		return nil, err
	}
	if state.explorer.source == nil {
		return nil, errors.New("it has no random generator")
	}
	state.config = d.state.config
	d.state = state
	return d, cmp.Or(
		d.online.UnmarshalBinary(saved.Online), d.target.UnmarshalBinary(saved.Frozen), d.adam.UnmarshalBinary(saved.Adam),
		d.state.replay.check(d.state.config.Memory, d.checkStep))
}

func finite[F float32 | float64](values []F) bool {
	for _, value := range values {
		if !(math.Abs(float64(value)) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

func encode[T any](format byte, state T) ([]byte, error) {
	saved := bytes.NewBuffer([]byte{format})
	err := gob.NewEncoder(saved).Encode(state)
	return saved.Bytes(), err
}

func decode[T any](format byte, saved []byte, state *T) error {
	if len(saved) == 0 {
		return errors.New("there is no data")
	}
	if saved[0] != format {
		return fmt.Errorf("its format is %d; want %d", saved[0], format)
	}
	return gob.NewDecoder(bytes.NewReader(saved[1:])).Decode(state)
}
