package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

type model interface {
	Forward([]float64) []float64
	Backward([]float64)
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func noise(random *rand.Rand, count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = random.NormFloat64() / 2
	}
	return values
}

func eachModel(t *testing.T, check func(t *testing.T, m model, params Params, input []float64)) {
	network := NewNetwork(seeded(), 3, 24, 24, 4)
	lstm := NewLSTM(seeded(), LSTMShape{Length: 10, Inputs: 2, Hidden: 4, Outputs: 2})
	attention := NewAttention(seeded(), 8, 4, 3)
	t.Run("network", func(t *testing.T) { check(t, network, network.Params, noise(seeded(), 3)) })
	t.Run("lstm", func(t *testing.T) { check(t, lstm, lstm.Params, noise(seeded(), 20)) })
	t.Run("attention", func(t *testing.T) { check(t, attention, attention.Params, noise(seeded(), 32)) })
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	eachModel(t, func(t *testing.T, m model, params Params, input []float64) {
		random := seeded()
		start := noise(random, len(params.Weights))
		slope := noise(random, len(m.Forward(input)))
		loss := func(weights []float64) float64 {
			copy(params.Weights, weights)
			return floats.Dot(slope, m.Forward(input))
		}
		want := fd.Gradient(nil, loss, start, &fd.Settings{Formula: fd.Central})
		loss(start)
		m.Backward(slope)
		m.Backward(slope)
		floats.Scale(2, want)
		if floats.Norm(want, 2) < 0.01 || !floats.EqualApprox(params.Gradient, want, 1e-7) {
			t.Errorf("two passes gathered\n%v\nwant\n%v", params.Gradient, want)
		}
	})
}

func TestTrainingDoesNotAllocate(t *testing.T) {
	eachModel(t, func(t *testing.T, m model, params Params, input []float64) {
		adam := NewAdam(params, 0.001)
		slope := noise(seeded(), len(m.Forward(input)))
		if count := testing.AllocsPerRun(10, func() { m.Forward(input); m.Backward(slope); adam.Step() }); count != 0 {
			t.Errorf("%v allocations a step", count)
		}
	})
}

func trainXOR(n *Network, adam *Adam, steps int) (loss float64) {
	for range steps {
		loss = 0
		for _, example := range [][]float64{{0, 0, 0}, {0, 1, 1}, {1, 0, 1}, {1, 1, 0}} {
			miss := n.Forward(example[:2])[0] - example[2]
			n.Backward([]float64{miss})
			loss += miss * miss
		}
		adam.Step()
	}
	return loss
}

func TestNetworkLearnsXOR(t *testing.T) {
	n := NewNetwork(seeded(), 2, 8, 1)
	if loss := trainXOR(n, NewAdam(n.Params, 0.01), 1000); loss > 1e-4 {
		t.Errorf("loss is %v", loss)
	}
}

func TestRestoredCopyTrainsTheSame(t *testing.T) {
	original, restored := NewNetwork(seeded(), 2, 8, 1), NewNetwork(rand.New(rand.NewPCG(3, 4)), 2, 8, 1)
	originalAdam, restoredAdam := NewAdam(original.Params, 0.01), NewAdam(restored.Params, 0.01)
	trainXOR(original, originalAdam, 20)
	weights, _ := original.MarshalBinary()
	moments, _ := originalAdam.MarshalBinary()
	if err := restored.UnmarshalBinary(weights); err != nil {
		t.Fatal(err)
	}
	if err := restoredAdam.UnmarshalBinary(moments); err != nil {
		t.Fatal(err)
	}
	trainXOR(original, originalAdam, 20)
	trainXOR(restored, restoredAdam, 20)
	if !slices.Equal(original.Weights, restored.Weights) {
		t.Error("the copies parted")
	}
	if restored.UnmarshalBinary(weights[4:]) == nil || restoredAdam.UnmarshalBinary(moments[:3]) == nil {
		t.Error("state of the wrong size was accepted")
	}
	copy(weights[4:], appendFloats(nil, []float64{math.NaN()}))
	if restored.UnmarshalBinary(weights) == nil || !slices.Equal(original.Weights, restored.Weights) {
		t.Error("a NaN was accepted, or changed the weights")
	}
}

// Under a constant gradient, Adam's corrected moments are g and g², so each step is the rate.
func TestAdamStepsByItsRate(t *testing.T) {
	params := newParams(2)
	adam := NewAdam(params, 0.01)
	for _, gradient := range [][]float64{{300, -0.02}, {math.NaN(), 1}, {300, -0.02}, {math.Inf(1), 1}, {300, -0.02}} {
		copy(params.Gradient, gradient)
		adam.Step()
	}
	if want := []float64{-0.03, 0.03}; !floats.EqualApprox(params.Weights, want, 1e-6) {
		t.Errorf("weights are %v, want %v", params.Weights, want)
	}
}

func BenchmarkNetworkStep(b *testing.B) {
	n := NewNetwork(seeded(), 3, 24, 24, 4)
	adam, input, slope := NewAdam(n.Params, 0.001), noise(seeded(), 3), noise(seeded(), 4)
	for b.Loop() {
		n.Forward(input)
		n.Backward(slope)
		adam.Step()
	}
}
