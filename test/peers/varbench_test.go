//go:build peers

package peers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/foresail-dev/foresail/test/rig"
)

const (
	// benchLength is on the fast clock: six and a half real minutes.
	benchLength = 98 * time.Minute
	// kedaTarget is the default of KEDA's RabbitMQ trigger, in messages a pod.
	kedaTarget = 20
	benchSeed  = 1
)

// arrivals are batches in a Poisson process.
type arrivals struct {
	name    string
	meanGap time.Duration
	size    int
}

// VarBench's rate is 0.125, in a unit that the paper does not give. It gives no batch size either.
var benchArrivals = []arrivals{
	{name: "0.125 a second", meanGap: 8 * time.Second, size: 32},
	{name: "0.125 a minute", meanGap: 8 * time.Minute, size: 120},
}

// contestant is one scaler under one kind of arrivals, and what was seen of its pods.
type contestant struct {
	*worker
	scaler string
	// counts are the Deployment's replicas, at even intervals.
	counts              []float64
	batches, coldStarts int
}

// BenchmarkVarBench gives KEDA's own trigger and Foresail the same batches at the same moments, in a queue each.
func BenchmarkVarBench(b *testing.B) {
	s := newStage(b)
	pairs := make([][]*contestant, len(benchArrivals))
	for i := range pairs {
		alone := s.newWorker(b, workerOptions{target: kedaTarget})
		adopted := s.newWorker(b, workerOptions{target: kedaTarget, defaultCooldown: true})
		adopted.adopt(s.onFastClock(b, recipe(b, adopted.name)))
		pairs[i] = []*contestant{{worker: alone, scaler: "KEDA"}, {worker: adopted, scaler: "Foresail"}}
	}
	everyone := slices.Concat(pairs...)
	for _, c := range everyone {
		rig.Eventually(b, c.pods(0, 0))
	}

	ctx, cancel := context.WithTimeout(b.Context(), s.Scaled(benchLength))
	defer cancel()
	var work sync.WaitGroup
	for i, load := range benchArrivals {
		work.Go(func() { load.send(ctx, s, pairs[i]) })
	}
	for _, c := range everyone {
		work.Go(func() { c.countPods(ctx) })
	}
	work.Wait()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nBatches\tScaler\tMean pods\tPeak\tPods started\tCold starts\tMessages\tLate\tp50\tp95\tp99")
	for i, load := range benchArrivals {
		for _, c := range pairs[i] {
			rig.Eventually(b, c.drained)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", load.name, c.scaler, c.podFigures(), c.waitFigures(recipe(b, c.name).MaxWait.Duration))
		}
	}
	rig.Must(b, table.Flush())
	b.ReportMetric(0, "ns/op") // leaves out the time, which means nothing here
}

func (a arrivals) send(ctx context.Context, s *stage, contestants []*contestant) {
	random := rand.New(rand.NewPCG(benchSeed, uint64(a.meanGap)))
	for next := time.Now(); ; {
		next = next.Add(s.Scaled(time.Duration(random.ExpFloat64() * float64(a.meanGap))))
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next)):
		}
		for _, c := range contestants {
			c.batches++
			if len(s.Node.Endpoints(c.Namespace, c.Name)) == 0 {
				c.coldStarts++
			}
			if err := c.publish(a.size); err != nil {
				c.t.Error(err)
				return
			}
		}
	}
}

// countPods looks three times in each period of the HPA.
func (c *contestant) countPods(ctx context.Context) {
	ticks := time.Tick(c.stage.Scaled(5 * time.Second))
	for ; ctx.Err() == nil; <-ticks {
		deployment, err := c.Get(c.t.Context())
		if err != nil {
			c.t.Error(err)
			return
		}
		c.counts = append(c.counts, float64(*deployment.Spec.Replicas))
	}
}

func (c *contestant) podFigures() string {
	var started, before float64
	for _, count := range c.counts {
		started += max(0, count-before)
		before = count
	}
	return fmt.Sprintf("%.2f\t%.0f\t%.0f\t%d of %d", stat.Mean(c.counts, nil), slices.Max(c.counts), started, c.coldStarts, c.batches)
}

// waitFigures are on the fast clock.
func (c *contestant) waitFigures(maxWait time.Duration) string {
	waits, err := c.waits()
	rig.Must(c.t, err)
	slices.Sort(waits)
	inTime, _ := slices.BinarySearch(waits, c.stage.Scaled(maxWait))
	figures := fmt.Sprintf("%d\t%.1f%%", len(waits), 100*float64(len(waits)-inTime)/float64(len(waits)))
	for _, percent := range []int{50, 95, 99} {
		figures += fmt.Sprintf("\t%.0f s", rig.DefaultTimeScale*waits[len(waits)*percent/100].Seconds())
	}
	return figures
}
