package scaler

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/foresail-dev/foresail/internal/adapter/scaler/externalscaler"
	"github.com/foresail-dev/foresail/pkg/provider"
)

const noValue = -1

// shop has one policy, shop/worker.
type shop struct{ count atomic.Int64 }

func (s *shop) Peek(namespace, policy string) (provider.Value, error) {
	switch count := int(s.count.Load()); {
	case namespace != "shop" || policy != "worker":
		return provider.Value{}, provider.ErrUnknownPolicy
	case count == noValue:
		return provider.Value{}, errors.New("stale")
	default:
		return provider.Value{Replicas: count, Zero: count == 0}, nil
	}
}

func (s *shop) DesiredReplicas(namespace, policy string) (provider.Value, error) {
	return s.Peek(namespace, policy)
}

func (*shop) Tick() time.Duration { return time.Second }

func triggerIn(namespace string) *externalscaler.Trigger {
	return &externalscaler.Trigger{Namespace: namespace, Metadata: map[string]string{"scalingPolicy": "worker", "namespace": "shop"}}
}

// The bytes are worked out from the field numbers of KEDA's messages.
func TestMessagesAreKEDAsOnTheWire(t *testing.T) {
	source := &shop{}
	source.count.Store(2)
	var request externalscaler.MetricRequest
	err := proto.Unmarshal([]byte("\x0a\x22"+"\x0a\x01w"+"\x12\x04shop"+"\x1a\x17\x0a\x0dscalingPolicy\x12\x06worker"+"\x12\x10desired-replicas"), &request)
	if err != nil {
		t.Fatal(err)
	}
	scaler := &service{source: source}
	spec, _ := scaler.GetMetricSpec(t.Context(), request.Trigger)
	values, _ := scaler.GetMetrics(t.Context(), &request)
	active, _ := scaler.IsActive(t.Context(), request.Trigger)
	const metric = "\x0a\x1d\x0a\x10desired-replicas"
	for want, reply := range map[string]proto.Message{
		metric + "\x10\x01\x19\x00\x00\x00\x00\x00\x00\xf0\x3f": spec,
		metric + "\x10\x02\x19\x00\x00\x00\x00\x00\x00\x00\x40": values,
		"\x08\x01": active,
	} {
		if got, err := proto.Marshal(reply); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestOnlyTheSpecAnswersWithoutAValue(t *testing.T) {
	source := &shop{}
	source.count.Store(noValue)
	scaler := &service{source: source}
	for trigger, want := range map[*externalscaler.Trigger]codes.Code{
		triggerIn("shop"): codes.Unavailable, triggerIn("bank"): codes.NotFound, {Namespace: "shop"}: codes.InvalidArgument, nil: codes.InvalidArgument,
	} {
		_, valueErr := scaler.GetMetrics(t.Context(), &externalscaler.MetricRequest{Trigger: trigger, Name: "desired-replicas"})
		_, activeErr := scaler.IsActive(t.Context(), trigger)
		spec, err := scaler.GetMetricSpec(t.Context(), trigger)
		if status.Code(valueErr) != want || status.Code(activeErr) != want || err != nil || len(spec.Targets) != 1 {
			t.Errorf("%v: got %v, %v and the spec %v, %v; want %s", trigger, valueErr, activeErr, spec, err, want)
		}
	}
}

type stream struct {
	grpc.ServerStream
	ctx  context.Context
	sent []bool
}

func (s *stream) Context() context.Context { return s.ctx }

func (s *stream) Send(activity *externalscaler.Activity) error {
	s.sent = append(s.sent, activity.Active)
	return nil
}

func TestStreamSendsEachChangeAndOutlastsAMissingValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, stopping, got := &shop{}, make(chan struct{}), &stream{ctx: t.Context()}
		go func() {
			defer close(stopping)
			for _, count := range []int64{0, 0, 3, 5, noValue, 5, 0, noValue} {
				source.count.Store(count)
				time.Sleep(2300 * time.Millisecond)
			}
		}()
		err := (&service{source: source, stopping: stopping}).StreamIsActive(triggerIn("shop"), got)
		if want := []bool{false, true, true, false}; err != nil || !slices.Equal(got.sent, want) {
			t.Errorf("got %v, %v; want %v", got.sent, err, want)
		}
	})
}
