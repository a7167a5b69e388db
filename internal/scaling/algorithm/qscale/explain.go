package qscale

import (
	"fmt"
	"strings"
)

func (o outlook) String() string {
	state := &o.context
	return fmt.Sprintf("planning for %.4g: likely peak %.2fx, worst %.2fx, recent high %.2fx", o.load, state.median.value(), state.tail.value(), state.high.value())
}

func explain(ahead outlook, found *options) string {
	var text strings.Builder
	fmt.Fprintf(&text, "state (%s, headroom %.2fx); action values: hold %d = %.2f", ahead, found.headroom, found.hold.replicas, found.hold.value)
	if found.down.replicas > 0 {
		fmt.Fprintf(&text, ", down to %d = %.2f", found.down.replicas, found.down.value)
	}
	if found.up.replicas > 0 {
		fmt.Fprintf(&text, ", up to %d = %.2f", found.up.replicas, found.up.value)
	}
	return text.String()
}

func explainUnseen(ahead outlook, seen int) string {
	return fmt.Sprintf("state (%s) has no action values until it is seen %d more times, so this is the baseline's count", ahead, leastFrames-seen)
}
