package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/test/rig"
)

// contender is an adapter that takes turns behind the APIService, and the process that is measured.
type contender struct {
	adapter *rig.Adapter
	replica *rig.Replica
	usage   *usage
}

// usage sums a contender's turns.
type usage struct {
	wall, cpu time.Duration
	// residentMiB is the most seen at the end of a turn, and peakMiB the most since the process began.
	residentMiB, peakMiB float64
	reads                []time.Duration
	failedReads          int
	// perSecond is averaged from before the first turn to after the last, since it goes on between them.
	perSecond counters
}

func (u *usage) cores() float64 { return u.cpu.Seconds() / u.wall.Seconds() }

func (u *usage) readMillis(quantile float64) float64 {
	slices.Sort(u.reads)
	return 1000 * u.reads[int(quantile*float64(len(u.reads)-1))].Seconds()
}

// takeTurns alternates the contenders, so that whatever else the machine does falls on both. The first must be Foresail.
func (b *bench) takeTurns(ctx context.Context, turns int, contenders []contender) error {
	before, err := b.count(ctx, contenders[0].replica)
	if err != nil {
		return err
	}
	for range turns {
		for _, c := range contenders {
			if err := b.takeTurn(ctx, c); err != nil {
				return err
			}
		}
	}
	// Decisions come in rounds, so only whole intervals give their true rate.
	time.Sleep(policy.Interval - time.Since(before.at)%policy.Interval)
	after, err := b.count(ctx, contenders[0].replica)
	contenders[0].usage.perSecond = after.rateSince(before)
	return err
}

// takeTurn lasts one sync period of the HPA controller, and so holds one round of decisions.
func (b *bench) takeTurn(ctx context.Context, c contender) error {
	if err := c.adapter.Register(ctx); err != nil {
		return err
	}
	b.read(ctx, namespaces, time.Second/2, &usage{}) // opens the connection
	began := time.Now()
	before, errBefore := c.replica.CPU()
	b.read(ctx, b.policies, policy.Interval, c.usage)
	after, errAfter := c.replica.CPU()
	resident, peak, err := residentMiB(c.replica.Process)
	c.usage.wall, c.usage.cpu = c.usage.wall+time.Since(began), c.usage.cpu+after-before
	c.usage.residentMiB, c.usage.peakMiB = max(c.usage.residentMiB, resident), peak
	return errors.Join(errBefore, errAfter, err, ctx.Err())
}

// read asks for the first policies once each, evenly over a period, without waiting for slow answers.
func (b *bench) read(ctx context.Context, policies int, period time.Duration, into *usage) {
	const mostInFlight = 200
	var reads sync.WaitGroup
	var mu sync.Mutex
	inFlight, began := make(chan struct{}, mostInFlight), time.Now()
	for i := 0; i < policies && ctx.Err() == nil; i++ {
		time.Sleep(time.Until(began.Add(period * time.Duration(i) / time.Duration(policies))))
		inFlight <- struct{}{}
		reads.Go(func() {
			asked := time.Now()
			_, err := rig.ReadValue(ctx, b.asHPA, keyOf(i).Namespace, keyOf(i).Name)
			took := time.Since(asked)
			<-inFlight
			mu.Lock()
			defer mu.Unlock()
			if into.reads = append(into.reads, took); err != nil {
				into.failedReads++
			}
		})
	}
	reads.Wait()
}

// counters are running totals at a time, or their rates.
type counters struct {
	at                         time.Time
	decisions, skipped, writes float64
}

func (c counters) rateSince(earlier counters) counters {
	seconds := c.at.Sub(earlier.at).Seconds()
	return counters{c.at, (c.decisions - earlier.decisions) / seconds, (c.skipped - earlier.skipped) / seconds, (c.writes - earlier.writes) / seconds}
}

// count takes decisions from the adapter, and writes from the API server's own books.
func (b *bench) count(ctx context.Context, leader *rig.Replica) (counters, error) {
	c := counters{at: time.Now()}
	own, err := leader.Metrics()
	if err != nil {
		return c, err
	}
	c.decisions, _ = own.Sum("foresail_decisions_total")
	c.skipped, _ = own.Sum("foresail_decisions_skipped_total")
	page, err := b.cluster.Clientset.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return c, err
	}
	server, err := rig.ParseScrape(bytes.NewReader(page))
	for _, sample := range server {
		labels := sample.Metric
		// Reviews store nothing, and the other two are the benchmark's own switching of adapters.
		ignored := slices.Contains([]string{"subjectaccessreviews", "tokenreviews", "apiservices", "services"}, string(labels["resource"]))
		if labels["__name__"] == "apiserver_request_total" && !ignored && slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, string(labels["verb"])) {
			c.writes += float64(sample.Value)
		}
	}
	return c, err
}

func residentMiB(process *rig.Process) (now, peak float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	if err != nil {
		return 0, 0, err
	}
	field := func(name string) float64 {
		var kibibytes float64
		_, rest, _ := strings.Cut(string(status), name+":")
		if _, scanErr := fmt.Sscan(rest, &kibibytes); scanErr != nil {
			err = fmt.Errorf("reading %s of process %d: %w", name, process.PID(), scanErr)
		}
		return kibibytes / 1024
	}
	now, peak = field("VmRSS"), field("VmHWM")
	return now, peak, err
}
