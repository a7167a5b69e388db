// Package nn has the layers and the optimiser behind Ksurf, KsurfNet and DQN, on gonum's BLAS.
//
// A model owns one Params. Forward evaluates one example, Backward adds that example's gradient to the Params,
// and Adam.Step applies the sum and clears it. None of them allocates: a returned slice belongs to the model
// and is overwritten by its next call. No model is safe for concurrent use.
package nn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// Params are a model's weights, and the gradient gathered since the last step.
// Weights are kept to float32 precision, so saving them in four bytes loses nothing.
type Params struct {
	Weights, Gradient []float64
}

func newParams(count int) Params {
	return Params{Weights: make([]float64, count), Gradient: make([]float64, count)}
}

// split cuts the first count weights off the rest. Both halves share p's memory.
func (p Params) split(count int) (first, rest Params) {
	return Params{p.Weights[:count], p.Gradient[:count]}, Params{p.Weights[count:], p.Gradient[count:]}
}

// MarshalBinary saves the weights. The gradient is not saved, so call it between steps.
func (p Params) MarshalBinary() ([]byte, error) { return appendFloats(nil, p.Weights), nil }

// UnmarshalBinary restores weights saved from a model of the same shape. On an error they are unchanged.
func (p Params) UnmarshalBinary(saved []byte) error {
	if err := readFloats(p.Weights, saved); err != nil {
		return fmt.Errorf("restoring weights: %w", err)
	}
	clear(p.Gradient)
	return nil
}

const savedFloatSize = 4

func narrow(x float64) float64 { return float64(float32(x)) }

func appendFloats(saved []byte, values []float64) []byte {
	for _, value := range values {
		saved = binary.LittleEndian.AppendUint32(saved, math.Float32bits(float32(value)))
	}
	return saved
}

func floatAt(saved []byte, i int) float64 {
	return float64(math.Float32frombits(binary.LittleEndian.Uint32(saved[i*savedFloatSize:])))
}

func readFloats(values []float64, saved []byte) error {
	if len(saved) != len(values)*savedFloatSize {
		return fmt.Errorf("%d bytes were saved, and this model takes %d", len(saved), len(values)*savedFloatSize)
	}
	for i := range values {
		if !finite(floatAt(saved, i)) {
			return errors.New("a saved value is not finite")
		}
	}
	for i := range values {
		values[i] = floatAt(saved, i)
	}
	return nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
