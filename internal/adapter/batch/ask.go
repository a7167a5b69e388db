package batch

import (
	"context"
	"errors"
	"time"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

// probeQuery costs nothing, so it fails only if Prometheus itself does.
const probeQuery = "vector(1)"

// askAlone gives the client's own result, so an error quotes no other policy's query.
func (b *Batcher) askAlone(c *call) (float64, error) {
	sent := time.Now()
	value, err := b.client.Value(c.ctx, c.text, c.at)
	switch {
	case isOwnResult(err):
		b.records.noteAnswer(time.Since(sent), c)
	case !errors.Is(err, prom.ErrUnavailable) || b.records.answeredSince(sent):
		b.records.noteTrouble(c)
	}
	return value, err
}

// isOwnResult is true for what a query can give in a shared request without harm to the others.
func isOwnResult(err error) bool {
	return err == nil || errors.Is(err, prom.ErrEmpty) || errors.Is(err, prom.ErrNaN) || errors.Is(err, prom.ErrInfinite) || errors.Is(err, prom.ErrNegative)
}

// askTogether gives each call its outcome, or queues it again for a smaller group.
func (b *Batcher) askTogether(calls []*call) {
	sent := time.Now()
	results, err := b.query(calls)
	if err != nil {
		// In an outage, smaller groups would only add requests, and blame sound queries.
		if outage := b.outage(sent, calls[0].at); outage != nil {
			for _, c := range calls {
				c.outcome <- outcome{err: outage}
			}
			return
		}
		b.records.noteTrouble(calls...)
		b.enqueue(calls...)
		return
	}
	b.records.noteAnswer(time.Since(sent), calls...)
	for i, c := range calls {
		switch samples := results[i]; len(samples) {
		case 0:
			c.outcome <- outcome{err: prom.ErrEmpty}
		case 1:
			c.outcome <- checked(samples[0].Value)
		default:
			b.records.noteTrouble(c)
			b.enqueue(c)
		}
	}
}

func (b *Batcher) query(calls []*call) ([][]prom.Sample, error) {
	ctx, cancel := context.WithTimeout(context.Background(), b.records.patience())
	defer cancel()
	samples, err := b.client.Samples(ctx, join(calls), calls[0].at)
	if err != nil {
		return nil, err
	}
	return separate(samples, calls)
}

func checked(value float64) outcome {
	if err := prom.Check(value); err != nil {
		return outcome{err: err}
	}
	return outcome{value: value}
}

// outage is Prometheus' own error, if it has answered nothing since a request was sent and fails a trivial query too.
func (b *Batcher) outage(since, at time.Time) error {
	if b.records.answeredSince(since) {
		return nil
	}
	time.Sleep(b.limiter.Reserve().Delay())
	sent := time.Now()
	_, err := b.client.Value(context.Background(), probeQuery, at)
	if err == nil {
		b.records.noteAnswer(time.Since(sent))
	}
	return err
}
